"""What a run would send, cost and last: the dry run."""

from statistics import mean

from banc.calls.cost import prompt_tokens, tariff
from banc.calls.request import WARM_UP, Contender, Request
from banc.formats import money
from banc.runs.journal import JUDGEMENTS, Journal, read_journals
from banc.runs.judging import Judge
from banc.runs.planning import Job, Plan, open_questions, planned, to_judge, with_inheritance

ASSUMED_OUTPUT_TOKENS = 200  # until the model has answered something


def forecast(jobs: list[Job]) -> str:
    last = jobs[-1]
    journals, lines, to_come = read_journals(last.folder), [], []
    for job in jobs:
        contender, plan = job.contenders[0], planned(job, journals)[1]
        pending = list(plan.pending.values())
        to_come += open_questions([request.question for request in pending if request.question])
        reused = f"{len(plan.reused)} answers reused"
        if contender.is_imported:
            lines.append(f"{contender.name}: no call, {len(pending)} answers to read, {reused}.")
            continue
        requests = [contender.ask(WARM_UP), *pending] if plan.needs_calls else []
        calls = f"{len(requests)} calls" + (f" ({len(pending)} questions and a warm-up)" if requests else "")
        journal = journals.of(contender)
        lasting = _time(contender, plan, journal)
        lines.append(f"{contender.name}: {calls}, {reused}, {estimated_cost(contender, requests, journal)}.{lasting}")
    if last.judge:
        journal = read_journals(last.folder, JUDGEMENTS).of(last.judge)
        judge = Judge(with_inheritance(last.judge, journal), journal)
        requests = to_judge(judge, journals, last.asked.questions)
        requests += [judge.request(question, question.attendu) for question in to_come]
        cost = estimated_cost(last.judge, requests, journal)
        lines.append(f"Judge {last.judge.name}: up to {len(requests)} calls, {cost}.")
    lines.append("Nothing was sent. Retries, checks for cut prompts and long reasoning would add to these figures.")
    return "\n".join(lines)


def estimated_cost(contender: Contender, requests: list[Request], journal: Journal) -> str:
    price = tariff(contender)
    if requests and price is None:
        return "cost unknown (give it a price in banc.toml)"
    if not requests or not price or not (price["input_price"] or price["output_price"]):
        return "nothing to pay"
    seen = [answer.reply.written_tokens for answer in journal.answers.values() if answer.reply.is_answer]
    tokens = round(mean(seen)) if seen else ASSUMED_OUTPUT_TOKENS
    tokens = min(tokens, contender.max_tokens or tokens)
    per_million = sum(
        prompt_tokens(request) * price["input_price"] + tokens * price["output_price"] for request in requests
    )
    return f"about {money(per_million / 1e6, price['currency'])} at {tokens} tokens an answer"


def _time(contender: Contender, plan: Plan, journal: Journal) -> str:
    latencies_s = [answer.reply.latency_s for answer in journal.answers.values() if answer.reply.latency_s]
    calls = len(plan.pending)
    if not calls or not latencies_s:
        return ""
    turns = len(plan.alone) + len(plan.parallel) / contender.concurrency
    seconds = max(turns * (mean(latencies_s) + contender.pause_s), calls * contender.pause_s)
    return f" It should take about {duration(seconds)}."


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60:02}" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
