# Runs each file in tests/ with the shop's functions.
for test in tests/*; do
    sh -ec 'for part in ./*.sh; do [ "$part" = ./test.sh ] || . "$part"; done; . "./$0"' "$test" ||
        { echo "$test fails"; exit 1; }
done
echo "All tests pass."
