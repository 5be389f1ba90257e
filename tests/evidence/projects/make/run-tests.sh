#!/bin/sh
status=0
for program in "$@"; do
    "$program" || status=1
done
exit $status
