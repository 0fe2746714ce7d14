"""A minimal custom lesson that uses every feature of the file format."""

LESSON = """\
+++
[spec]
data.name = "gaussians"
network.hidden = []
training.learning_rate = 0

[runs.learn]
set.training.learning_rate = 0.1
epochs = 3
claims = [
  "test_accuracy > 0.9",
  "test_loss < 0.2",
]

[goal]
free = ["training.learning_rate"]
needs = ["test_loss <= 0.01"]
epochs = 20
race = true
solution.training.learning_rate = 0.5
+++
# My <b>own</b> lesson

It costs $5 or $6.

## Guess

Will $\\eta = 0.1$ do?

- [x] Yes
- [ ] No

[Try](run:learn)

---

It does.

## Reach it

Choose a rate.
"""


def write_lesson(data_dir, text=LESSON, name="mine.md", encoding="utf-8"):
    path = data_dir / "lessons" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path
