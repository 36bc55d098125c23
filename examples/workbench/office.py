"""The tools of WorkBench's office: a calendar, mail, site statistics, projects, customers and a directory.

Set WORKBENCH to the folder that holds its `data`. Each run works on a fresh copy, or on its `deps`.
A name that begins with an underscore is no tool.
"""

import csv
import os
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from statistics import fmean
from typing import Literal, get_args

from thinkact import Context, Retry

NOW = "2023-11-30 00:00:00"
SHOWN = 5  # results of a search
FILES = {
    "events": "calendar_events",
    "emails": "emails",
    "tasks": "project_tasks",
    "customers": "customer_relationship_manager_data",
}
List = Literal["Backlog", "In Progress", "In Review", "Completed"]
Board = Literal["Back end", "Front end", "Design"]
Status = Literal["Qualified", "Won", "Lost", "Lead", "Proposal"]
Product = Literal["Software", "Hardware", "Services", "Consulting", "Training"]
Traffic = Literal["direct", "referral", "search engine", "social media"]
Plotted = Literal[
    "total_visits",
    "session_duration_seconds",
    "user_engaged",
    "visits_direct",
    "visits_referral",
    "visits_search_engine",
    "visits_social_media",
]
ALLOWED = {"list_name": List, "board": Board, "status": Status, "product_interest": Product}


def _data() -> Path:
    if not (folder := Path(os.environ.get("WORKBENCH", ""), "data")).joinpath("processed").is_dir():
        raise SystemExit("Set WORKBENCH to the folder that holds WorkBench's data/processed.")
    return folder


@cache
def _rows(name: str) -> list[dict]:
    with (_data() / "processed" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return [{column: cell or None for column, cell in row.items()} for row in csv.DictReader(file)]


def _fresh() -> dict[str, list[dict]]:
    return {table: [dict(row) for row in _rows(name)] for table, name in FILES.items()} | {"plots": []}


@lru_cache(maxsize=128)
def _office(run_id: str) -> dict[str, list[dict]]:
    return _fresh()


def _table(ctx: Context, name: str) -> list[dict]:
    return (ctx.deps or _office(ctx.run_id))[name]


def _id(row: dict) -> str:
    return next(iter(row.values()))


def _row(ctx: Context, table: str, id: str, field: str | None = None) -> dict:
    if not (row := next((row for row in _table(ctx, table) if _id(row) == id), None)):
        raise Retry(
            f"None of the {table} has the id {id}. Search for it, and copy its id with all its zeros."
        )
    if field is not None and field not in row:
        raise Retry(f"There is no field {field}. Use one of: {', '.join(row)}.")
    return row


def _checked(ctx: Context, table: str, field: str, value: str) -> str:
    if field in ALLOWED and value not in get_args(ALLOWED[field]):
        raise Retry(f"{field} must be one of: {', '.join(get_args(ALLOWED[field]))}.")
    value = value.lower() if field.endswith("_email") else value
    if (table, field) == ("tasks", "assigned_to_email") and not _having(
        ctx, table, **{field: value}, exact=True
    ):
        raise Retry(f"{value} is not on the project team. Look the address up with find_email_address.")
    return value


def _add(ctx: Context, table: str, **cells: str | None) -> str:
    rows = _table(ctx, table)
    id = str(max(int(_id(row)) for row in rows) + 1).zfill(0 if table == "emails" else 8)
    cells = {field: value and _checked(ctx, table, field, value) for field, value in cells.items()}
    id_field, *fields = rows[0]
    rows.append({id_field: id} | {field: cells.get(field) for field in fields})
    return id


def _update(ctx: Context, table: str, id: str, field: str, value: str) -> str:
    _row(ctx, table, id, field)[field] = _checked(ctx, table, field, value)
    return "Updated."


def _delete(ctx: Context, table: str, id: str) -> str:
    _table(ctx, table).remove(_row(ctx, table, id))
    return "Deleted."


def _having(ctx: Context, table: str, exact: bool = False, **texts: str) -> list[dict]:
    def has(cell: str | None, text: str) -> bool:
        return text == cell if exact else text.lower() in (cell or "").lower()

    return [row for row in _table(ctx, table) if all(has(row[name], text) for name, text in texts.items())]


def _within(value: str | None, first: str, last: str) -> bool:
    return not (first or last) or (value is not None and first <= value <= (last or value))


def _time(text: str) -> str:
    return text and str(datetime.fromisoformat(text))


def find_email_address(name: str) -> list[str]:
    """Find a colleague's email address by their first or last name."""
    addresses = (_data() / "raw" / "email_addresses.csv").read_text("utf-8").split()
    return [address for address in addresses if name.lower() in address]


def get_event_information_by_id(ctx: Context, event_id: str, field: str) -> dict:
    """Return one field of a calendar event."""
    return {field: _row(ctx, "events", event_id, field)[field]}


def search_events(ctx: Context, query: str = "", time_min: str = "", time_max: str = "") -> list[dict]:
    """Return the first 5 events whose name or participant holds the query, and that start in that time."""
    return [
        event
        for event in _table(ctx, "events")
        if any(query.lower() in event[field].lower() for field in ("event_name", "participant_email"))
        and _within(event["event_start"], _time(time_min), _time(time_max))
    ][:SHOWN]


def create_event(
    ctx: Context, event_name: str, participant_email: str, event_start: str, duration: str
) -> str:
    """Add an event, and return its id. The duration is in minutes."""
    cells = {"event_name": event_name, "participant_email": participant_email}
    return _add(ctx, "events", **cells, event_start=event_start, duration=duration)


def delete_event(ctx: Context, event_id: str) -> str:
    """Cancel an event."""
    return _delete(ctx, "events", event_id)


def update_event(ctx: Context, event_id: str, field: str, new_value: str) -> str:
    """Set an event's event_name, participant_email, event_start or duration."""
    return _update(ctx, "events", event_id, field, new_value)


def get_email_information_by_id(ctx: Context, email_id: str, field: str) -> dict:
    """Return one field of an email."""
    return {field: _row(ctx, "emails", email_id, field)[field]}


def search_emails(ctx: Context, query: str = "", date_min: str = "", date_max: str = "") -> list[dict]:
    """Return the 5 newest emails between the dates that hold every word in their subject, body or address."""

    def fits(email: dict) -> bool:
        text = f"{email['subject']} {email['body']} {email['sender/recipient']}".lower()
        is_in_time = _within(email["sent_datetime"][:10], _time(date_min)[:10], _time(date_max)[:10])
        return is_in_time and all(word in text for word in query.lower().split())

    found = filter(fits, _table(ctx, "emails"))
    return sorted(found, key=lambda email: email["sent_datetime"], reverse=True)[:SHOWN]


def send_email(ctx: Context, recipient: str, subject: str, body: str) -> str:
    """Send an email to an address."""
    if "@" not in recipient or "." not in recipient:
        raise Retry(f"{recipient} is no email address. Look it up with find_email_address.")
    cells = {"inbox/outbox": "outbox", "sender/recipient": recipient.lower()}
    _add(ctx, "emails", **cells, subject=subject, sent_datetime=NOW, body=body.replace("\n", "\\n"))
    return "Sent."


def delete_email(ctx: Context, email_id: str) -> str:
    """Delete an email."""
    return _delete(ctx, "emails", email_id)


def forward_email(ctx: Context, email_id: str, recipient: str) -> str:
    """Forward an email to an address."""
    email = _row(ctx, "emails", email_id)
    return send_email(ctx, recipient, f"FW: {email['subject']}", email["body"])


def reply_email(ctx: Context, email_id: str, body: str) -> str:
    """Reply to an email."""
    email = _row(ctx, "emails", email_id)
    return send_email(ctx, email["sender/recipient"], email["subject"], body)


def _daily(field: str, first: str, last: str) -> dict[str, list[str]]:
    days: dict[str, list[str]] = {}
    for visit in _rows("analytics_data"):
        if _within(visit["date_of_visit"], first, last):
            days.setdefault(visit["date_of_visit"], []).append(visit[field])
    return dict(sorted(days.items()))


def get_visitor_information_by_id(visitor_id: str) -> list[dict]:
    """Return a visitor's visits to the site."""
    return [visit for visit in _rows("analytics_data") if visit["visitor_id"] == visitor_id]


def total_visits_count(time_min: str = "", time_max: str = "") -> dict[str, int]:
    """Count the site's visits on each day between the dates."""
    return {day: len(visits) for day, visits in _daily("visitor_id", time_min, time_max).items()}


def engaged_users_count(time_min: str = "", time_max: str = "") -> dict[str, int]:
    """Count the engaged users on each day between the dates."""
    return {day: cells.count("True") for day, cells in _daily("user_engaged", time_min, time_max).items()}


def traffic_source_count(
    time_min: str = "", time_max: str = "", traffic_source: Traffic | None = None
) -> dict[str, int]:
    """Count the visits from one source on each day between the dates."""
    days = _daily("traffic_source", time_min, time_max)
    return {day: cells.count(traffic_source) if traffic_source else len(cells) for day, cells in days.items()}


def get_average_session_duration(time_min: str = "", time_max: str = "") -> dict[str, float]:
    """Return the mean length of a session, in seconds, on each day between the dates."""
    days = _daily("session_duration_seconds", time_min, time_max)
    return {day: fmean(map(float, cells)) for day, cells in days.items()}


def create_plot(
    ctx: Context,
    time_min: str,
    time_max: str,
    value_to_plot: Plotted,
    plot_type: Literal["bar", "line", "scatter", "histogram"],
) -> str:
    """Plot one of the site's statistics between the dates, and return the picture's path."""
    path = f"plots/{time_min}_{time_max}_{value_to_plot}_{plot_type}.png"
    _table(ctx, "plots").append({"path": path})
    return path


def get_task_information_by_id(ctx: Context, task_id: str, field: str) -> dict:
    """Return one field of a project task."""
    return {field: _row(ctx, "tasks", task_id, field)[field]}


def search_tasks(
    ctx: Context,
    task_name: str = "",
    assigned_to_email: str = "",
    list_name: str = "",
    due_date: str = "",
    board: str = "",
) -> list[dict]:
    """Return every project task whose fields hold the given texts."""
    if not (texts := {name: text for name, text in locals().items() if name != "ctx" and text}):
        raise Retry("Give at least one field to search by.")
    return _having(ctx, "tasks", **texts)


def create_task(
    ctx: Context, task_name: str, assigned_to_email: str, list_name: List, due_date: str, board: Board
) -> str:
    """Add a project task, and return its id."""
    cells = {"task_name": task_name, "assigned_to_email": assigned_to_email}
    return _add(ctx, "tasks", **cells, list_name=list_name, due_date=due_date, board=board)


def delete_task(ctx: Context, task_id: str) -> str:
    """Delete a project task."""
    return _delete(ctx, "tasks", task_id)


def update_task(ctx: Context, task_id: str, field: str, new_value: str) -> str:
    """Set a project task's task_name, assigned_to_email, list_name, due_date or board."""
    return _update(ctx, "tasks", task_id, field, new_value)


def search_customers(
    ctx: Context,
    customer_name: str = "",
    customer_email: str = "",
    product_interest: str = "",
    status: str = "",
    assigned_to_email: str = "",
    last_contact_date_min: str = "",
    last_contact_date_max: str = "",
    follow_up_by_min: str = "",
    follow_up_by_max: str = "",
) -> list[dict]:
    """Return the first 5 customers whose fields hold the given texts, and lie between the given dates."""
    if not (given := {name: text for name, text in locals().items() if name != "ctx" and text}):
        raise Retry("Give at least one field to search by.")
    texts = {name: text for name, text in given.items() if not name.endswith(("_min", "_max"))}
    return [
        customer
        for customer in _having(ctx, "customers", **texts)
        if _within(customer["last_contact_date"], last_contact_date_min, last_contact_date_max)
        and _within(customer["follow_up_by"], follow_up_by_min, follow_up_by_max)
    ][:SHOWN]


def update_customer(ctx: Context, customer_id: str, field: str, new_value: str) -> str:
    """Set one field of a customer, such as status or assigned_to_email."""
    return _update(ctx, "customers", customer_id, field, new_value)


def add_customer(
    ctx: Context,
    customer_name: str,
    assigned_to_email: str,
    status: Status,
    customer_email: str | None = None,
    customer_phone: str | None = None,
    last_contact_date: str | None = None,
    product_interest: Product | None = None,
    notes: str = "",
    follow_up_by: str | None = None,
) -> str:
    """Add a customer, and return their id."""
    return _add(table="customers", **locals())


def delete_customer(ctx: Context, customer_id: str) -> str:
    """Delete a customer."""
    return _delete(ctx, "customers", customer_id)
