"""The dry run: how many calls some jobs would make, and about what they would cost."""

from statistics import mean

from banc.calls.cost import prompt_tokens, tariff
from banc.calls.request import WARM_UP, Contender, Request
from banc.message import as_text
from banc.runs.folder import shared_questions
from banc.runs.journal import JUDGEMENTS, Journals, read_journals
from banc.runs.judging import Judge
from banc.runs.planning import Job, open_questions, planned, resumed, to_judge
from banc.runs.rows import run_rows

ASSUMED_OUTPUT_TOKENS = 200  # until the model has answered something


def forecast(jobs: list[Job]) -> str:
    last = jobs[-1]
    journals, lines, to_come = read_journals(last.folder), [], []
    for job in jobs:
        # A function is not loaded to see what it takes: under one version, that is what it took last time.
        took_the_question = any(measure.contender.by_id for measure in journals.of(job.contender).measures[:1])
        _job, plan = planned(job.with_settings(by_id=job.contender.by_id or took_the_question), journals)
        contender, pending = job.contender, list(plan.pending.values())
        to_come += open_questions([request.question for request in pending if request.question])
        reused = f"{len(plan.kept)} answers reused"
        if contender.is_imported:
            lines.append(f"{contender.name}: no call, {len(pending)} answers to read, {reused}.")
            continue
        requests = [contender.ask(WARM_UP), *pending] if plan.needs_calls else []
        calls = f"{len(requests)} calls ({len(pending)} questions and a warm-up)" if requests else "0 calls"
        lines.append(f"{contender.name}: {calls}, {reused}, {estimated_cost(contender, requests, journals)}.")
    if last.judge:
        judgements = read_journals(last.folder, JUDGEMENTS)
        judge = Judge(resumed(last.judge, judgements), judgements.of(last.judge))
        rows = run_rows(last.folder, journals, shared_questions(last.project, last.folder))
        requests = to_judge(last, judge, list(rows.values()))
        requests += [judge.request(question, as_text(question.attendu)) for question in to_come]
        cost = estimated_cost(last.judge, requests, judgements)
        lines.append(f"Judge {last.judge.name}: up to {len(requests)} calls, {cost}.")
        if last.options.judge_doubts:
            lines.append("It would also be called on each doubtful verdict among the new answers.")
    lines.append("Nothing was sent. Retries, checks for cut prompts and long reasoning would add to these figures.")
    return "\n".join(lines)


def estimated_cost(contender: Contender, requests: list[Request], journals: Journals) -> str:
    price = tariff(contender)
    if requests and price is None:
        return "cost unknown (give it a price in banc.toml)"
    if not requests or not price or not (price["input_price"] or price["output_price"]):
        return "nothing to pay"
    replies = [answer.reply for journal in journals.of_its_model(contender) for answer in journal.answers.values()]
    seen = [reply.written_tokens for reply in replies if reply.is_answer]
    tokens = round(mean(seen)) if seen else ASSUMED_OUTPUT_TOKENS
    tokens = min(tokens, contender.max_tokens or tokens)
    read = sum(map(prompt_tokens, requests))
    cost = (read * price["input_price"] + len(requests) * tokens * price["output_price"]) / 1e6
    return f"about {cost:,.{2 if cost >= 0.1 else 4}f} {price['currency']} at {tokens} tokens an answer"
