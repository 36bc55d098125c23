"""Scripted runs of the training tasks, which stand in for those that a person would correct and mark.

`python lessons.py` plays them, and marks each run that scores. A task's own calls give the changes to make.
The rules here add what a careful clerk would look up first, and the thoughts.
"""

import contextlib
import json
import re
from datetime import date, datetime, timedelta

import measure
import office
import tasks

from thinkact import Context, ScriptedModel
from thinkact.evaluation import Case
from thinkact.training import mark

TODAY = date(2023, 11, 30)
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
METRICS = {
    "total visits": "total_visits_count",
    "engaged users": "engaged_users_count",
    "average session duration": "get_average_session_duration",
}
SOURCES = ("direct", "referral", "search engine", "social media")
THRESHOLDS = (4, 6, 50, 51, 52, 53, 55, 57, 59, 60, 61)  # the templates that test a figure against one


def day(offset: int) -> str:
    return str(TODAY + timedelta(offset))


class Lesson:
    """One task's steps, each a thought and a call."""

    def __init__(self, row: dict) -> None:
        self.text, self.changes = row["question"], json.loads(row["calls"])
        self.steps: list[tuple[str, str, dict]] = []
        self.seen, self.finding = self.text, ""  # all that the clerk has read, and what it has just learned
        addresses = office.find_email_address("@")
        self.addresses = {address.partition(".")[0]: address for address in addresses}
        self.names = self.all(rf"\b({'|'.join(self.addresses)})\b")

    def all(self, pattern: str) -> list[str]:
        return list(dict.fromkeys(found.lower() for found in re.findall(pattern, self.text, re.IGNORECASE)))

    def one(self, pattern: str) -> str:
        return re.search(pattern, self.text, re.IGNORECASE)[1]

    def date(self) -> str:
        if weeks := self.all(r"(\d+) weeks"):
            return day(-7 * int(weeks[0]))
        if named := self.all(r"(?:September|October|November|December) \d+"):
            return str(datetime.strptime(f"{named[0]} 2023", "%B %d %Y").date())
        if written := self.all(r"2023-\d\d-\d\d"):
            return written[0]
        return day(-((3 - self.weekday()) % 7))

    def weekday(self) -> int:
        return WEEKDAYS.index(self.all("|".join(WEEKDAYS))[0])

    def days(self) -> int:
        return int(self.one(r"(\d+) days"))

    def call(self, thought: str, tool: str, **args: str) -> object:
        self.steps.append((f"{self.finding} {thought}".strip(), tool, args))
        function, self.finding = getattr(office, tool), ""
        context = [Context(office._fresh())] if "ctx" in function.__annotations__ else []
        found = function(*context, **args)
        self.seen += json.dumps(found)
        return found

    def search(self, tool: str, **args: str) -> list[dict]:
        rows = self.call(f"I look for the {tool.removeprefix('search_')}.", tool, **args)
        self.finding = "" if rows else "There are none."
        return rows

    def address(self, name: str) -> str:
        if self.addresses[name] not in self.seen:
            self.call("I need the address.", "find_email_address", name=name)
        return self.addresses[name]

    def daily(self, metric: str, first: str, last: str = day(-1)) -> list[float]:
        return list(
            self.call("I check the figures.", METRICS[metric], time_min=first, time_max=last).values()
        )

    def check_threshold(self) -> None:
        figures = self.daily(self.all("|".join(METRICS))[0], self.date())
        limit, is_above = (
            int(self.one(r"(?:more|less) than (\d+)")),
            self.one(r"(more|less) than \d") == "more",
        )
        word, figure = ("highest", max(figures)) if is_above else ("lowest", min(figures))
        holds = figure > limit if is_above else figure < limit
        relation = f"{'' if holds else 'not '}{'more' if is_above else 'less'}"
        self.finding = f"The {word} is {figure:.0f}, which is {relation} than {limit}."

    def check_growth(self, metrics: int, a_week_apart: bool = False) -> None:
        last = date.fromisoformat(self.date())
        period = (str(last - timedelta(7)), str(last)) if a_week_apart else (self.date(),)
        named = self.all("|".join(METRICS))[:metrics]
        figures = [self.daily(metric, *period) for metric in named]
        moves = (f"from {each[0]:.0f} to {each[-1]:.0f}" for each in figures)
        self.finding = f"It went {', and the other '.join(moves)}."

    def check_sources(self, sources: list[str] | tuple[str, ...]) -> None:
        period = {"time_min": self.date(), "time_max": day(-1)}
        counts = [
            self.call("I count the visits.", "traffic_source_count", **period, traffic_source=s)
            for s in sources
        ]
        self.finding = f"The totals are {', '.join(str(sum(each.values())) for each in counts)}."

    def events_on(self, when: str, **args: str) -> None:
        self.search("search_events", **args, time_min=f"{when} 00:00:00", time_max=f"{when} 23:59:59")

    def customers(self) -> None:
        filters = {"assigned_to_email": self.owner()} if self.names else {}
        for product in self.all(r"\b(software|hardware|services|consulting|training)\b"):
            filters["product_interest"] = product.title()
        if self.all(r"\d+ weeks") and not self.names:
            filters["last_contact_date_max"] = self.date()
        for status in self.all(r"\b(qualified|won|lost|lead|proposal)")[: 2 if self.names else 1]:
            self.search("search_customers", **filters, status=status.title())

    def owner(self) -> str:
        return self.all(rf"\b({'|'.join(self.addresses)})'s")[0]

    def look_up(self, template: int) -> None:
        name = [*self.names, ""][0]
        if template in THRESHOLDS:
            self.check_threshold()
        match template:
            case 8 | 9:
                self.check_growth(1, a_week_apart=template == 9)
            case 10 | 54 | 58:
                self.check_growth(2)
            case 11 | 12:
                self.check_sources(self.all("|".join(SOURCES)) or SOURCES)
            case 13 | 15 | 44:
                self.events_on(self.date(), **({"query": name} if name else {}))
            case 16 | 17 | 22:
                title = self.one(r".*\b(?:next|future|any more) (.+?) meeting")
                self.search("search_events", query=title, time_min=day(0))
            case 18:
                self.search("search_events", query=name, time_min=day(0))
            case 19 | 46:
                self.search("search_events", query=name, time_min=day(-self.days()), time_max=day(0))
            case 47:
                self.search("search_events", query=name, time_min=day(0), time_max=day(self.days()))
            case 20:
                self.events_on(day((self.weekday() - 3) % 7))
            case 24 | 25 | 27 | 41:
                known = "|".join(row["customer_name"] for row in office._fresh()["customers"])
                self.search("search_customers", customer_name=self.one(f"({known})"))
            case 29 | 30 | 31:
                self.customers()
            case 55 | 59 | 61 if any("customer" in tool for tool, _ in self.changes):
                self.search("search_customers", assigned_to_email=self.owner(), status="Lead")
            case 32 | 38 | 40:
                if not self.search("search_emails", query=self.sender(), date_min=day(-7)):
                    self.search("search_emails", query=self.sender())
            case 33 | 45:
                self.search("search_emails", query=name, date_min=day(-self.days()))
            case 36:
                subject = self.one(r"about '(.+?)'")
                self.search(
                    "search_emails", query=f"{self.sender()} {subject}", date_min=day(-10), date_max=day(-4)
                )
            case 37 | 39:
                self.search("search_emails", query=self.one(r"about '(.+?)'"))
            case 43:
                subject = self.changes[0][1]["event_name"]
                self.search("search_emails", query=subject, date_min=self.date(), date_max=self.date())
            case 62 | 66 | 67:
                self.search("search_tasks", assigned_to_email=name, list_name="In Progress")
            case 65:
                self.search("search_tasks", assigned_to_email=name, list_name="In Review")
            case 48 | 64 | 68:
                self.search("search_tasks", assigned_to_email=name, list_name="Backlog", due_date="2023-11")
            case 69:
                self.search("search_tasks", assigned_to_email=name, list_name="Backlog")

    def sender(self) -> str:
        return [*self.all(rf"from ({'|'.join(self.addresses)})"), *self.names][0]

    def replies(self, template: int) -> list[str]:
        """Raise LookupError if a change needs an id that the clerk has not seen."""
        self.look_up(template)
        ids = [value for _, args in self.changes for name, value in args.items() if name.endswith("_id")]
        if unseen := [id for id in ids if id not in self.seen]:
            raise LookupError(unseen)
        if ids:
            self.finding += f" I need {', '.join(dict.fromkeys(ids))}."
        for tool, args in self.changes:
            for name, address in self.addresses.items():
                if address in args.values() and name in self.names:
                    self.address(name)
            self.steps.append((self.finding.strip() or "I go on.", tool, args))
            self.finding = ""
        written = [
            f"Thought: {thought}\nAction: {tool}({json.dumps(args)})" for thought, tool, args in self.steps
        ]
        if self.changes:
            return [*written, "Thought: That is all.\nAnswer: Done."]
        return [*written, f"Thought: {self.finding or 'None fits.'}\nAnswer: Nothing needed changing."]


def main() -> None:
    training, marked = [row for row in tasks.rows() if row["split"] == "train"], 0
    for row in training:
        with contextlib.suppress(LookupError):
            script = ScriptedModel(Lesson(row).replies(row["template"]))
            agent = measure.agent_for(row["domains"], model=script)
            result = agent.run(row["question"])
            if tasks.score(Case(row["question"], row=row), result):
                mark(agent.store, result.id)
                marked += 1
    print(f"Marked {marked} runs, of {len(training)} training tasks.")


if __name__ == "__main__":
    main()
