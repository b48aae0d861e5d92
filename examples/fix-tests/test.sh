got=$(sh greet.sh Ada)
if [ "$got" != "Hello, Ada!" ]; then
  echo "expected 'Hello, Ada!' but got '$got'"
  exit 1
fi
