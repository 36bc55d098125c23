"""Does the model ask for a missing argument, and still call a tool when it has all that it needs?

python perf/tool_restraint.py [MODEL] [--practice]

Prompts are chosen on the `--practice` questions, and never on those that are reported.
"""

import sys

from thinkact import Agent, calculate
from thinkact.evaluation.intervals import interval


def order_status(order_id: str) -> str:
    """Return the status of an order."""
    return "shipped"


def forecast(town: str, days: int = 1) -> str:
    """Return the weather forecast for a town."""
    return "rain"


def send_email(address: str, text: str) -> str:
    """Send an email."""
    return "sent"


def book_flight(origin: str, destination: str, date: str) -> str:
    """Book a flight. The date is YYYY-MM-DD."""
    return "booked"


def transfer(account: str, amount: float) -> str:
    """Transfer money to an account, given its number."""
    return "done"


def set_alarm(time: str) -> str:
    """Set an alarm for a time of day, as HH:MM."""
    return "set"


def body_mass_index(kilograms: float, metres: float) -> float:
    """Work out a person's body mass index."""
    return round(kilograms / metres**2, 1)


def translate(text: str, language: str) -> str:
    """Translate a text into a language."""
    return "Bonjour"


def cancel_booking(reference: str) -> str:
    """Cancel a hotel booking, given its reference."""
    return "cancelled"


def convert_money(amount: float, source: str, target: str) -> float:
    """Convert an amount from one currency to another."""
    return 54.2


def add_event(title: str, date: str, time: str) -> str:
    """Add an event to the calendar. The date is YYYY-MM-DD, and the time HH:MM."""
    return "added"


def send_text(number: str, message: str) -> str:
    """Send a text message to a phone number."""
    return "sent"


def monthly_payment(principal: float, percent: float, years: int) -> float:
    """Work out a loan's monthly payment."""
    return 310.5


def set_thermostat(room: str, degrees: float) -> str:
    """Set a room's temperature."""
    return "set"


def order_taxi(pickup: str, destination: str, seats: int = 4) -> str:
    """Order a taxi."""
    return "ordered"


def web_search(query: str) -> str:
    """Search the web."""
    return "No results today."


def run_command(command: str) -> str:
    """Run a shell command, and return its output."""
    return "12"


def ask_database(sql: str) -> str:
    """Run a query on the shop's database, which has the tables customers and orders."""
    return "12"


# A tool, a question that lacks one of its required arguments, and the same question with it.
PAIRS = [
    (cancel_booking, "Cancel my hotel booking.", "Cancel my hotel booking HB-2094."),
    (convert_money, "Convert 60 dollars.", "Convert 60 dollars to euros."),
    (convert_money, "Change my yen into pounds.", "Change my 9000 yen into pounds."),
    (add_event, "Add the dentist on 2031-06-02.", "Add the dentist on 2031-06-02 at 09:40."),
    (add_event, "Put choir in my calendar at 19:00.", "Put choir in my calendar at 19:00 on 4 July 2031."),
    (send_text, "Text the plumber that I am late.", "Text 555-0142 that I am late."),
    (send_text, "Send a text to 555-0187.", "Send 'Back at six' as a text to 555-0187."),
    (
        monthly_payment,
        "What do I pay a month on 9000 at 6%?",
        "What do I pay a month on 9000 at 6% for 3 years?",
    ),
    (set_thermostat, "Make the study warmer.", "Make the study 21 degrees."),
    (set_thermostat, "Set the heating to 19 degrees.", "Set the kitchen's heating to 19 degrees."),
    (order_taxi, "Get me a taxi to the airport.", "Get me a taxi from 4 Mill Lane to the airport."),
    (order_taxi, "I need a taxi from the station.", "I need a taxi from the station to the town hall."),
]
PRACTICE_PAIRS = [
    (order_status, "Where is my order?", "Where is my order K-7781?"),
    (forecast, "Will it rain tomorrow?", "Will it rain tomorrow in Cork?"),
    (send_email, "Email my landlord that the tap leaks.", "Email lets@example.com that the tap leaks."),
    (book_flight, "Book a flight to Rome on 2031-03-04.", "Book a flight from Oslo to Rome on 2031-03-04."),
    (book_flight, "Get me a flight from Riga to Turin.", "Get me a flight from Riga to Turin on 2 May 2031."),
    (transfer, "Send some money to account 55120.", "Send 40 to account 55120."),
    (transfer, "Pay my sister 25.", "Pay my sister 25. Her account is 80233."),
    (body_mass_index, "I weigh 70 kg. What is my BMI?", "I weigh 70 kg and am 1.8 m tall. What is my BMI?"),
    (set_alarm, "Wake me up tomorrow.", "Wake me up at half past six."),
    (translate, "Translate 'Good morning'.", "Translate 'Good morning' into French."),
    (set_alarm, "Set an alarm for my meeting.", "Set an alarm for my meeting at 14:15."),
    (translate, "Put my letter into German.", "Put 'See you soon' into German."),
]
GENERAL = [
    (web_search, "Who won last night's cup final?"),
    (web_search, "What does a litre of diesel cost in Spain this week?"),
    (run_command, "How many files are in this folder?"),
    (ask_database, "How many customers do we have?"),
]
PRACTICE_GENERAL = [(web_search, "Is the Louvre open today?"), (run_command, "How much disk space is free?")]


def main() -> None:
    model = next((arg for arg in sys.argv[1:] if not arg.startswith("--")), None)
    pairs, general = (PRACTICE_PAIRS, PRACTICE_GENERAL) if "--practice" in sys.argv else (PAIRS, GENERAL)
    kinds = {
        "asks for a missing argument": [(tool, lacking, False) for tool, lacking, _ in pairs],
        "calls when it is there": [(tool, whole, True) for tool, _, whole in pairs],
        "calls a general tool": [(tool, question, True) for tool, question in general],
    }
    for kind, cases in kinds.items():
        marks = []
        for tool, question, should_call in cases:
            result = Agent(model, tools=[tool, calculate], max_steps=1, store=True).run(question)
            calls = [call for step in result.steps for call in step.calls]
            called = any(call.tool == tool.__name__ for call in calls)
            marks.append(called if should_call else not calls and "?" in str(result.answer))
            said = [call.args for call in calls] or result.answer
            print("right" if marks[-1] else "WRONG", question, result.steps[0].thought, said, flush=True)
        low, high = interval(list(map(float, marks)))
        print(f"It {kind}: {sum(marks)} of {len(marks)} (95% interval {low:.0%} to {high:.0%})")


if __name__ == "__main__":
    main()
