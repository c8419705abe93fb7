"""Score any model's predictions, and write a report: python examples/score.py LABELS PREDICTIONS"""

import sys

from surgphase.metrics import format_table, score_files
from surgphase.reports import write_report

evaluation = score_files(sys.argv[1], sys.argv[2])
print(format_table(evaluation))
write_report(evaluation, "report.html")
