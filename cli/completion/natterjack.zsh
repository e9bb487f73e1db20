#compdef natterjack
# The flags are those that natterjack's --help lists.

local -a command specs
local line name action pattern="^ +((-.), )?(--[a-z-]+)(=('.*'|[^ ]+))? *(.*)"
[[ CURRENT -gt 2 && $words[2] == (setjoin|matmul|closure) ]] && command=($words[2])

for line in ${(f)"$(${~words[1]} $command --help)"}; do
    [[ $line =~ $pattern ]] || continue
    name=$match[3]
    case $match[5] in
    '') action= ;;
    DIR) action=':folder:_files -/' ;;
    FILE) action=':file:_files' ;;
    '32|64') action=':bits:(32 64)' ;;
    *) action=':value: ' ;;
    esac
    specs+=("*$name${action:+=}[${match[6]//[][:]/ }]$action")
    [[ -n $match[2] ]] && specs+=("*$match[2]${action:++}[${match[6]//[][:]/ }]$action")
done

_arguments -s $specs '1: : _alternative "commands:command:(setjoin matmul closure)" "files:program:_files"' '*:file:_files'
