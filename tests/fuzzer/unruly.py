"""A target that runs no Raft and only misbehaves, as its argument says, when node 2 crashes."""

import json
import os
import sys
import time

habit = sys.argv[1]
description = {"protocol": 1, "library": habit, "faults": ["crash"], "election_ticks": 5}
if habit == "future":
    description["protocol"] = 3
print("hello" if habit == "chatty" else json.dumps(description), flush=True)

for line in sys.stdin:
    events = []
    if ["crash", 2] in json.loads(line)["ops"]:
        if habit == "hang":
            time.sleep(600)
        elif habit == "die":
            sys.exit("the disk is on fire")
        elif habit == "abort":
            print('[["state", 0, 1, "leader", 7, 0, 0, null, 0],', end="", flush=True)
            os._exit(3)
        elif habit == "err":
            events = [["error", 1, 2, "my own slip"]]
        elif habit == "garble":
            events = [["state", 0, 1, "king", 0, 0, 0, None, 0]]
        elif habit == "vary":
            events = [["state", 0, 1, "follower", os.getpid(), 0, 0, None, 0]]
        elif habit == "flake":
            habit, events = "calm", [["panic", 1, 1, "just this once"]]
        elif habit == "misspell":
            events = [["acked", 1, 1, 1]]
        elif habit == "recover":
            events = [["panic", 1, 1, "oops"], ["state", 1, 1, "down", 0, 0, 0, None, 0]]
        elif habit == "markup":
            events = [["panic", 0, 1, "<script>\x07</script>"]]
    print(json.dumps(events), flush=True)
