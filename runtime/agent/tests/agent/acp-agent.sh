# A stand-in ACP agent. It sends the lines of `script` in turn, and writes what it hears to `heard`.
# A line is a notification, a request (it then waits for the answer), `hear` (wait for any message),
# `answer BODY` (answer the client's last request) or a shell command.
hear() {
    IFS= read -r message || exit 0
    printf '%s\n' "$message" >> heard
    case $message in
    *'"method":"session/cancel"'*) ;;
    *'"method"'*) id=$(printf '%s' "$message" | sed -E 's/.*"id":("[^"]*"|[0-9]+).*/\1/') ;;
    esac
}

env > environment
while IFS= read -r line <&3; do
    case $line in
    hear) hear ;;
    'answer '*) printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "${line#answer }" ;;
    '{"jsonrpc":"2.0","id"'*) printf '%s\n' "$line" && hear ;;
    '{'*) printf '%s\n' "$line" ;;
    *) eval "$line" ;;
    esac
done 3< script
hear
