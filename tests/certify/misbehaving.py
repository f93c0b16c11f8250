"""An `exec:` store that never forgets, and that misbehaves as told once it has had some requests.

python misbehaving.py HOW AFTER PID_FILE
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

how, after, pid_file = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
sleeper = [sys.executable, "-c", "import time; time.sleep(120)"]
# Both keep the output open, and one leaves the process group.
children = [subprocess.Popen(sleeper, start_new_session=leaves) for leaves in (False, True)]
pid_file.write_text(" ".join(map(str, [os.getpid(), *(child.pid for child in children)])))
records = {}


def misbehave(request):
    if how == "hang":
        time.sleep(120)
    if how == "crash":
        sys.exit("the disk is on fire")
    while how == "flood":
        sys.stdout.write("x" * 2**20)
    while how == "chatter":
        print(json.dumps({"jsonrpc": "2.0", "method": "log"}))
    if how == "junk":
        print("\x1b[2Jlistening on port 80", flush=True)
    if how == "stray":
        print(json.dumps({"jsonrpc": "2.0", "id": -1, "result": {}}), flush=True)
    if how == "shape":
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"status": "fine"}}), flush=True)


for count, line in enumerate(sys.stdin):
    request = json.loads(line)
    method, params, result = request["method"], request["params"], {}
    if count >= after:
        misbehave(request)
        continue
    if method == "describe":
        result = {"name": "bad", "paths": {"get": {"by": "key"}}, "forget": ["key"]}
    elif method == "write":
        records[params["scope"], params["key"]] = [params["value"]]
    elif method == "read":
        result = {"values": records.get((params["scope"], params["key"]), [])}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
