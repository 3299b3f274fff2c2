# Fish completion for parquetfs. `parquetfs complete` finds the words, and fish quotes them.

function __parquetfs_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l typed (string unescape -- "$token")
    set -l program (string replace --regex -- '^~/' "$HOME/" $words[1])
    command --query -- $program; or return
    set -l offers (command $program complete $words[2..] "$typed" 2>/dev/null)

    if test "$offers[1]" = files
        # What fish itself offers for a command that it does not know.
        complete --do-complete "__parquetfs_files $token"
        return
    end
    set --erase offers[1]
    string join -- \n $offers
    # Fish puts a space after a lone word that ends in a letter or a ~, unless there is a second one.
    if test (count $offers) = 1; and string match --quiet --regex -- '[^\t/,]$' $offers
        printf '%s…\n' $offers
    end
end

complete --command parquetfs --no-files --arguments '(__parquetfs_complete)'
