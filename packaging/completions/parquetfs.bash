# shellcheck shell=bash
# Bash completion for parquetfs. `parquetfs complete` finds the words; this only takes quotes off and puts them on.

_parquetfs() {
  local line=${COMP_LINE:0:COMP_POINT} words=() word='' in_word='' quote='' escaped='' kept=0 char i
  # COMP_WORDS is split at = and :, and still quoted. Readline replaces only $2, so `kept` characters of the word stay.
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    if [[ $escaped ]]; then
      [[ $quote && $char != [\$\`\"\\] ]] && word+=\\
      word+=$char escaped=''
    elif [[ $char == "$quote" ]]; then
      quote=''
    elif [[ $char == \\ && $quote != \' ]]; then
      escaped=yes in_word=yes
    elif [[ ! $quote && $char == [\'\"] ]]; then
      quote=$char in_word=yes
    elif [[ ! $quote && $char == [[:space:]] ]]; then
      [[ $in_word ]] && words+=("$word")
      word='' in_word=''
    elif [[ ! $quote && $char == [\<\>] ]]; then
      compopt -o default
      return
    else
      word+=$char in_word=yes
    fi
    ((i < ${#line} - ${#2})) && kept=${#word}
  done

  local offers offer
  mapfile -t offers < <("${1/#\~\//$HOME/}" complete "${words[@]:1}" "$word" 2>/dev/null)
  if [[ ${offers[0]-} == files ]]; then
    # Readline would look for a file that is named as what follows the = of a partition or a filter.
    if [[ ${word:0:kept} == [!-]*=* ]]; then
      while IFS= read -r offer; do
        [[ -d ${offer/#\~\//$HOME/} ]] && offers+=("$offer/") || offers+=("$offer"$'\t')
      done < <(compgen -f -- "$word")
    fi
    ((${#offers[@]} > 1)) || compopt -o default
  fi
  ((${#offers[@]} > 1)) || return 0
  [[ ${offers[1]} == *$'\t' ]] || compopt -o nospace

  local quoting='s/[][ !"#$&'\''()*;<>?\\^`{|}]\|^~/\\&/g'
  [[ $quote == \' ]] && quoting="s/'/'\\\\''/g"
  [[ $quote == \" ]] && quoting='s/["$\\`]/\\&/g; s/!/"\\!"/g'
  # A second Tab only lists the words, which read best bare and without their folder.
  if ((COMP_TYPE == 63 && ${#offers[@]} > 2)); then
    word=${word%"${word##*/}"}
    kept=${#word} quoting=''
  fi
  mapfile -t COMPREPLY < <(for offer in "${offers[@]:1}"; do
    printf '%s\n' "${offer:kept}"
  done | sed "s/\t//; $quoting")
}

complete -F _parquetfs parquetfs
