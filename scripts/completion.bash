# shellcheck shell=bash
# Bash completion for the trace tools. Options and their values come from --help.

# etm-profile takes the options of the stages that lie beside it, but for three.
_etm_tools_help() {
	local stage

	if [[ $1 != *etm-profile ]]; then
		"$1" --help
		return
	fi
	for stage in perf-split etm-decode va-resolve fdo-aggregate; do
		"${1%etm-profile}$stage" --help
	done | grep -vE '^ +--(info|emit|unframed)\b'
} 2>/dev/null

_etm_tools_values() {
	if [[ $2 == --format ]]; then
		_etm_tools_help "$1" | sed -En '/^Formats:/,/^$/s/^  ([^ ]+).*/\1/p'
	elif [[ $2 =~ ^--[a-z-]+$ ]]; then
		_etm_tools_help "$1" | sed -En "s/^ +$2 ([^ ]+\|[^ ]+).*/\1/p" | tr '|' ' '
	fi
}

_etm_tools() {
	local command=$1 word=$2 option=$3 words

	# The shell splits --option=value at the equals sign.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=

	words=$(_etm_tools_values "$command" "$option")
	if [[ -z $words && $word == -* ]]; then
		words=$(_etm_tools_help "$command" | sed -En 's/^ {2,6}(-., )?(--[a-z0-9-]+).*/\2/p' | sort -u)
	fi
	if [[ $option == --symfs || $option == --output-dir ]]; then
		mapfile -t COMPREPLY < <(compgen -d -- "$word")
		compopt -o filenames 2>/dev/null || true
	else
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	fi
}

complete -o default -F _etm_tools perf-split etm-frames etm-decode va-resolve fdo-aggregate etm-profile
