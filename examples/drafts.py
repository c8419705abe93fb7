"""Draft the labels that a folder lacks, to be corrected: python examples/drafts.py MODEL ROOT OUT"""

import sys

import surgphase
from surgphase.inference import Extras, annotate_all

model, root, out = sys.argv[1:]
recognizer = surgphase.Recognizer.load(model)
for file in annotate_all(recognizer, [root], out, offline=True, skip_labelled=True, extras=Extras(vtt=True)):
    print(file)
