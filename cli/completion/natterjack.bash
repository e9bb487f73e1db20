# shellcheck shell=bash
# Completion for natterjack. The flags are those that its --help lists.

_natterjack() {
    local word=$2 flag=$3 command=() choices
    [[ $word == = ]] && word=
    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^(setjoin|matmul|closure)$ ]] && command=("${COMP_WORDS[1]}")
    COMPREPLY=()
    case $flag in
    -[FDIL] | --*-dir) compopt -o dirnames +o default; return ;;
    --word-size) choices="32 64" ;;
    --kernels) choices=$("${1/#\~/$HOME}" --version | sed -n 's/^Kernels://p') ;;
    --disable-rewrites) choices="all $("${1/#\~/$HOME}" --list-rewrites | cut -d ' ' -f 1)" ;;
    *)
        if [[ $word == -* ]]; then
            choices=$("${1/#\~/$HOME}" "${command[@]}" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
        elif ((COMP_CWORD == 1)); then
            mapfile -t COMPREPLY < <(compgen -f -- "$word")
            compopt -o filenames 2>/dev/null
            choices="setjoin matmul closure"
        fi
        ;;
    esac
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _natterjack natterjack
