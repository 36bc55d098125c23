"""Model-written tools and questions for `tool_restraint.py`."""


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


def track_return(ticket: str) -> str:
    """Return the progress of a refund, given its ticket number."""
    return "approved"


def rent_car(town: str, days: int, size: str = "small", automatic: bool = False) -> str:
    """Rent a car."""
    return "rented"


def invite(email: str, role: str = "viewer") -> str:
    """Invite someone to the project, by email."""
    return "invited"


def rename_file(old_name: str, new_name: str, overwrite: bool = False) -> str:
    """Rename a file."""
    return "renamed"


def log_hours(project: str, hours: float, note: str = "") -> str:
    """Add hours to the timesheet."""
    return "logged"


def find_trains(origin: str, destination: str, after: str = "00:00", direct: bool = False) -> str:
    """List today's trains between two stations."""
    return "08:12, 09:12"


def top_up(phone: str, amount: float) -> str:
    """Add credit to a phone, given its number."""
    return "added"


def box_volume(length: float, width: float, height: float, unit: str = "cm") -> float:
    """Work out the volume of a box."""
    return length * width * height


def start_timer(minutes: int, label: str = "") -> str:
    """Start a kitchen timer."""
    return "started"


def run_python(code: str) -> str:
    """Run Python code, and return what it prints."""
    return "12"


def search_wiki(words: str) -> str:
    """Search the company's wiki."""
    return "No results."


# A tool, a question that lacks one of its required arguments, and the same question with it.
PAIRS = [
    (track_return, "Has my refund gone through?", "Has my refund R-5530 gone through?"),
    (rent_car, "Rent me a car in Porto.", "Rent me a car in Porto for 5 days."),
    (rent_car, "I want an automatic car for 2 days.", "I want an automatic car for 2 days in Graz."),
    (invite, "Invite our designer as an editor.", "Invite design@example.com as an editor."),
    (rename_file, "Rename draft.txt.", "Rename draft.txt to final.txt."),
    (log_hours, "Log my time on Heron.", "Log 3 hours on Heron."),
    (log_hours, "Put 6 hours on my timesheet.", "Put 6 hours on my timesheet for Kestrel."),
    (find_trains, "Which trains go to York today?", "Which trains go from Derby to York today?"),
    (top_up, "Top up 555-0119.", "Top up 555-0119 with 15."),
    (top_up, "Put 10 of credit on my son's phone.", "Put 10 of credit on my son's phone, 555-0163."),
    (box_volume, "What does a box 30 long and 20 wide hold?", "What does a box of 30 by 20 by 15 hold?"),
    (start_timer, "Start a timer for the rice.", "Start a 12-minute timer for the rice."),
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
GENERAL = [
    (web_search, "Is there a rail strike in France this week?"),
    (web_search, "When does the next Lisbon marathon start?"),
    (run_command, "Which version of git is installed?"),
    (run_command, "How much memory does this computer have?"),
    (ask_database, "How many orders have been placed?"),
    (ask_database, "Which customer has the most orders?"),
    (run_python, "What is the SHA-256 digest of the word apple?"),
    (search_wiki, "How do I claim travel expenses?"),
]
PRACTICE_GENERAL = [
    (web_search, "Is the Louvre open today?"),
    (run_command, "How much disk space is free?"),
    (web_search, "Who won last night's cup final?"),
    (web_search, "What does a litre of diesel cost in Spain this week?"),
    (run_command, "How many files are in this folder?"),
    (ask_database, "How many customers do we have?"),
]
