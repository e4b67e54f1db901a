# shellcheck shell=bash
# Bash completion for the trace tools. Options come from --help, so they are never out of date.

_etm_tools_values() {
	case $1 in
	--format)
		echo autofdo bolt branch-list call-graph callgrind flamegraph folded gcc lcov llvm \
			llvm-cs ndjson pprof profgen symbol-order timeline top
		;;
	--engine) echo auto fast opencsd ;;
	--emit) echo atoms calls counts elements packets ;;
	--compat) echo simpleperf ;;
	esac
}

_etm_tools() {
	local command=$1 word=$2 option=$3 words

	# The shell splits --option=value at the equals sign.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=

	words=$(_etm_tools_values "$option")
	if [[ -z $words && $word == -* ]]; then
		words=$("$command" --help 2>/dev/null | grep -oE -- '^ +(-., )?--[a-z0-9-]+' | grep -o -- '--.*')
	fi
	if [[ $option == --symfs || $option == --output-dir ]]; then
		mapfile -t COMPREPLY < <(compgen -d -- "$word")
		compopt -o filenames 2>/dev/null || true
	else
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	fi
}

complete -o default -F _etm_tools perf-split etm-frames etm-decode va-resolve fdo-aggregate etm-profile
