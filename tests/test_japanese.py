"""Ranking, reversals and confidence on an invented Japanese history."""

from statistics import mean

from support import japanese


def test_questions_in_japanese(claude, engine):
    labels = japanese.write_history(claude)
    first, confident, absent, wrongly_marked, unmarked = [], [], [], [], []
    for question in japanese.questions():
        reply = engine.search(question.text)
        hits = {labels[hit.recall_id.split(":")[1]]: hit for hit in reply.results}
        right = [label for label in hits if label in question.right.split()]
        if question.kind == "absent":
            absent.append(reply.confident)
        elif question.kind != "paraphrase":  # these share no word with their answer
            first.append(next(iter(hits)) in right)
            confident.append(reply.confident)
            wrongly_marked += [label for label in right if hits[label].superseded_by]
        if question.stale and not hits[question.stale].superseded_by:
            unmarked.append(question.stale)
    assert (wrongly_marked, unmarked) == ([], [])
    assert mean(first) >= 0.94
    assert mean(confident) >= 0.89
    assert mean(absent) <= 0.1
