"""A line program: reader.py [PROMPT [ANSWER]] logs each line of input to ./read.log, and prints ANSWER for it."""

import sys

prompt, answer = (*sys.argv[1:], "", "")[:2]
print("reader is ready", flush=True)
while True:
    print(prompt, end="", flush=True)
    line = sys.stdin.readline()
    if not line:
        break
    with open("read.log", "a", encoding="utf-8") as log:
        log.write(line)
    if answer:
        print(answer.replace("LINE", line.rstrip("\n")), flush=True)
