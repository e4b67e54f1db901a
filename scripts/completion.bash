# shellcheck shell=bash
# Bash completion for the trace tools. Options and their values come from --list-options.

_etm_tools() {
	local command=$1 word=$2 option=$3 name argument words='' options=''

	# The shell splits --option=value at the equals sign.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=

	while IFS=$'\t' read -r name _ argument _; do
		options+=" $name"
		[[ $name != "$option" ]] || words=$argument
	done < <("$command" --list-options 2>/dev/null | sort)

	if [[ $words == DIR ]]; then
		mapfile -t COMPREPLY < <(compgen -d -- "$word")
		compopt -o filenames 2>/dev/null || true
	elif [[ $words == *'|'* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "${words//|/ }" -- "$word")
	elif [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
	else
		COMPREPLY=()
	fi
}

complete -o default -F _etm_tools perf-split etm-frames etm-decode va-resolve fdo-aggregate etm-profile
