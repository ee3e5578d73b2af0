"""Match a Description against a real judge: llama.cpp's server, which this starts on loopback.

python tools/dev.py bench description -- MODEL.gguf MMPROJ.gguf [CASE ...] [--server PROGRAM]

The two files are those of ggml-org/SmolVLM-500M-Instruct-GGUF on Hugging Face, or are made from
HuggingFaceTB/SmolVLM-500M-Instruct by llama.cpp's convert_hf_to_gguf.py, once with --mmproj.
"""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.balancing import watch_player
from bl_ext.user_default.piavatar.examples.filming import stage
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.measuring import positions
from bl_ext.user_default.piavatar.examples.shoving import add_shove
from bl_ext.user_default.piavatar.examples.staging import add_player
from bl_ext.user_default.piavatar.piavatar_addon.common.extension import EXTENSION

HOST, LOADING = "127.0.0.1", 120.0  # s
FRAMES, IMPACT, AFTER = 64, 4, 8
DOWN = 0.9  # m; a man whose highest point is lower has fallen
FALL = {"word": "lying", "opposite": "standing"}
BALL = {"body": "Ball", "noun": "ball", "word": "heavy", "opposite": "light"}
FLESH = {"word": "soft", "opposite": "hard", "quantity": "STIFFNESS"}
# Match's settings, and the frame that is shown, unless that is the last or there are four.
CASES: dict[str, tuple[dict[str, str], int | None]] = {
    "lying": (FALL, None),
    "heavy": (BALL, AFTER),
    "soft": (FLESH, IMPACT),
    "heavy-last": (BALL, None),
    "heavy-4": (BALL | {"frames": "FOUR"}, None),
    "soft-4": (FLESH | {"frames": "FOUR"}, None),
    "too-early": (FALL, IMPACT),  # the right words, but no mass has knocked him down yet
    "both": (FALL | {"quantity": "BOTH"}, None),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path)
parser.add_argument("mmproj", type=Path)
parser.add_argument("cases", nargs="*", default=list(CASES)[:3], help=", ".join(CASES))
parser.add_argument("--server", default="llama-server", help="its program")
parser.add_argument("--threads", type=int, default=2, help="of the server, and of the bakes")
parser.add_argument("--no-camera", action="store_true")
parser.add_argument("--pictures", type=Path, help="leave each trial's here")
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])


@contextmanager
def llama_server() -> Iterator[int]:
    """Yields its port, once the model is loaded."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [options.server, "-m", options.model, "--mmproj", options.mmproj, "--host", HOST]
    command += ["--port", port, "-t", options.threads, "-c", 2048, "-np", 1, "-lv", 1]
    command += ["--image-max-tokens", 64]  # one tile; it would else enlarge a picture to twelve
    with subprocess.Popen([*map(str, command)]) as server:
        try:
            deadline = time.monotonic() + LOADING
            while server.poll() is None and time.monotonic() < deadline:
                time.sleep(0.5)
                with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as asking:
                    asking.request("GET", "/health")
                    if asking.getresponse().status == 200:
                        break
            else:
                raise RuntimeError(f"{options.server} did not start")
            yield port
        finally:
            server.kill()


def build_shove() -> bpy.types.Object:
    """A ball strikes a man in the chest, at 9.5 m/s. Returns his mesh."""
    bpy.ops.wm.read_homefile(use_empty=True)
    add_pitch()
    body = add_player("Player", pose_strength=0.6, stay_upright=False)[1]
    add_shove(watch_player(body, 1).animated[0], 0.2, 9.5, 3, 3)
    if not options.no_camera:
        stage((5.0, 0.0, 1.8), (0.0, 1.3, 0.7), lens=35)
    bpy.context.scene.frame_end = FRAMES
    return body


def run(case: str) -> None:
    body, (chosen, frame) = build_shove(), CASES[case]
    settings = bpy.context.scene.piavatar
    settings.match_goal = "DESCRIPTION"
    for name, value in chosen.items():
        setattr(settings, f"match_{name}", bpy.data.objects[value] if name == "body" else value)
    if frame:
        settings.match_frames = "CURRENT"
        bpy.context.scene.frame_set(frame)
    start = time.perf_counter()
    try:
        bpy.ops.piavatar.match_target()
    except RuntimeError as error:
        print(f"RESULT {case}: {str(error).strip()}")
    strip = json.loads(settings.match_trials)
    print(f"RESULT {case}: {len(strip['trials'])} trials in {time.perf_counter() - start:.0f} s")
    for index, trial in enumerate(strip["trials"]):
        told = [f"{n} {trial[n]:.2f}" for n in ("reward", "score") if trial[n] is not None]
        if not strip["refusal"]:  # his mesh says whether the judge was right
            bpy.ops.piavatar.pick_trial(index=index)
            top = positions(body, FRAMES)[:, 2].max()
            told.append(f"ends {'down' if top < DOWN else 'up'}, {top:.2f} m high")
            told += ["(chosen)"] * (index == strip["picked"])
        print("RESULT  ", trial["values"], *told, flush=True)
        if options.pictures:
            options.pictures.mkdir(parents=True, exist_ok=True)
            shutil.copy(trial["picture"], options.pictures / f"{case}-{index:02d}.png")


with llama_server() as port:
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    preferences.judge_address, preferences.judge_model = f"http://{HOST}:{port}", ""
    preferences.threads = options.threads
    for case in options.cases:
        run(case)
