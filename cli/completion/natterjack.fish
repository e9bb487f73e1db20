# Completion for natterjack. The flags are those that its --help lists.

function __natterjack_flags
    set -l words (commandline -opc)
    natterjack (string match -r '^(?:setjoin|matmul|closure)$' -- $words[2]) --help |
        string replace -rf '^ +(?:-., )?(--[a-z-]+)(?:=\x27.*\x27|=\S+)? *(.*)' '$1\t$2'
end

complete -c natterjack -n 'string match -q -- "-*" (commandline -ct)' -a '(__natterjack_flags)'
complete -c natterjack -n __fish_is_first_arg -a 'setjoin matmul closure'
complete -c natterjack -s F -l fact-dir -s D -l output-dir -x -a '(__fish_complete_directories)'
complete -c natterjack -l word-size -x -a '32 64'
