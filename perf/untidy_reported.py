"""The requests that are reported. They are model-written, and laid out as in `untidy_practice.py`."""

from typing import Literal


def find_trains(
    origin: str,
    destination: str,
    date: str,
    adults: int = 1,
    fare: Literal["Value", "Flexible", "Business"] = "Value",
):
    """Finds the trains that run between two cities on a given day, with their prices.

    Args:
        origin: The city of departure, in English.
        destination: The city of arrival, in English.
        date: The day of the journey in the format 'YYYY-MM-DD'.
        adults: The number of adult passengers.
        fare: The class of the fare.
    """


def find_doctor(city: str, specialty: Literal["Dentist", "Dermatologist", "Ophthalmologist", "General"]):
    """Discovers medical providers of a certain specialty near a location.

    Args:
        city: The location in the format 'City, State', such as 'Fresno, CA'.
        specialty: The kind of provider that the user needs.
    """


def http_get(url: str, timeout: float = 10.0, follow_redirects: bool = True):
    """Sends an HTTP GET request to the given address and returns the body of the response.

    Args:
        url: The address. For a country's public holidays use https://holidays.example/v3/{year}/{code},
            where code is the two-letter code of the country in capitals.
        timeout: The most seconds to wait for the server.
        follow_redirects: Whether redirects are followed.
    """


def create_ticket(
    title: str, priority: Literal["low", "normal", "urgent"] = "normal", labels: list[str] | None = None
):
    """Creates a ticket in the support system so that an engineer looks into a problem.

    Args:
        title: A one-line summary of the problem.
        priority: How soon it must be handled.
        labels: Labels to attach, only if the user names some.
    """


def get_ticket(number: int, with_comments: bool = False):
    """Fetches the details of an existing ticket, including its state and its assignee.

    Args:
        number: The number of the ticket, without any prefix.
        with_comments: Whether the discussion is included.
    """


def control_appliance(
    appliance: Literal["air conditioner", "washer", "air purifier"],
    power: Literal["on", "off"],
    target_celsius: int | None = None,
):
    """Sends a command to one of the connected appliances in the user's home.

    Args:
        appliance: The appliance to control.
        power: Whether it is switched on or off.
        target_celsius: The temperature to keep. It only applies to the air conditioner.
    """


def find_movies(
    genre: Literal["Comedy", "Horror", "Drama", "Animation", "Sci-fi", "dontcare"] = "dontcare",
    director: str = "dontcare",
    actor: str = "dontcare",
):
    """Searches the catalogue for movies, filtered by any of genre, director and cast.

    Args:
        genre: The genre of the movie, or 'dontcare' for any.
        director: The full name of the director, or 'dontcare' for any.
        actor: The full name of someone in the cast, or 'dontcare' for any.
    """


def add_alarm(time: str, name: str = "Alarm"):
    """Sets a new alarm on the user's phone.

    Args:
        time: The time at which it rings, in the 24-hour format 'HH:MM'.
        name: A label for the alarm.
    """


def query_database(sql: str, row_limit: int = 100):
    """Runs a read-only SQL query on the company's database, which has the tables customers(id, name,
    country, created_at) and invoices(id, customer_id, total, paid).

    Args:
        sql: The query in PostgreSQL's dialect.
        row_limit: The most rows to return.
    """


def update_profile(user_id: int, email: str | None = None, age: int | None = None, notify: bool = True):
    """Updates the profile of a registered user. Only the fields that are given are changed.

    Args:
        user_id: The unique number of the user.
        email: The new email address.
        age: The new age in years.
        notify: Whether the user gets an email about the change.
    """


def get_stock_history(symbol: str, interval: Literal["5m", "1h", "1d", "1wk"], with_dividends: bool = False):
    """Retrieves the price history of a listed company's shares.

    Args:
        symbol: The ticker symbol, such as 'IBM'.
        interval: The time between two data points.
        with_dividends: Whether dividends and splits are included.
    """


def convert_currency(amount: float, source: str, target: str):
    """Converts an amount of money at today's exchange rate.

    Args:
        amount: The amount to convert.
        source: The ISO 4217 code of the currency to convert from.
        target: The ISO 4217 code of the currency to convert to.
    """


REQUESTS = {
    (find_trains, find_doctor): [
        (
            "wife and i wanna go vienna -> prague by rail on the 14th of may 2027",
            (find_trains, {"origin": "Vienna", "destination": "Prague", "date": "2027-05-14", "adults": 2}),
        ),
        (
            "I've had this weird rash for a week. I live in San Diego. Who can I see?",
            (find_doctor, {"city": "San Diego, CA", "specialty": "Dermatologist"}),
        ),
        (
            "Zug von München nach Köln am 1.9.2027, Business bitte",
            (
                find_trains,
                {"origin": "Munich", "destination": "Cologne", "date": "2027-09-01", "fare": "Business"},
            ),
        ),
        ("tooth is killing me, boston", (find_doctor, {"city": "Boston, MA", "specialty": "Dentist"})),
        ("I need a train ticket", None),
        ("Any flights from Vienna to Prague on May 14 2027?", None),
    ],
    (http_get,): [
        ("which days are off in canada in 2028", (http_get, {"url": "https://holidays.example/v3/2028/CA"})),
        (
            "is https://status.example.com/health up? dont wait more than 3s",
            (http_get, {"url": "https://status.example.com/health", "timeout": 3}),
        ),
        (
            "fetch http://short.example/x7 but do NOT follow it anywhere, i just want to see where it points",
            (http_get, {"url": "http://short.example/x7", "follow_redirects": False}),
        ),
        (
            "Planning a trip. Jours fériés en France pour 2027 ?",
            (http_get, {"url": "https://holidays.example/v3/2027/FR"}),
        ),
        ("what's the difference between GET and POST", None),
        ("good morning :)", None),
    ],
    (create_ticket, get_ticket): [
        (
            "PROD IS DOWN checkout returns 502 for everyone, someone needs to look NOW",
            (create_ticket, {"title": ..., "priority": "urgent"}),
        ),
        (
            "any news on SUP-4471? show what people wrote",
            (get_ticket, {"number": 4471, "with_comments": True}),
        ),
        (
            "no rush, but the footer still says 2024. file it under web and typo",
            (create_ticket, {"title": ..., "priority": "low", "labels": ["web", "typo"]}),
        ),
        ("who has #93", (get_ticket, {"number": 93})),
        ("close ticket 93, it's fixed", None),
        ("what's the status of my ticket", None),
    ],
    (control_appliance,): [
        (
            "its so hot in here, ac to 21",
            (control_appliance, {"appliance": "air conditioner", "power": "on", "target_celsius": 21}),
        ),
        ("세탁기 꺼줘", (control_appliance, {"appliance": "washer", "power": "off"})),
        (
            "I burnt the toast and the whole flat smells. Can you get the purifier going?",
            (control_appliance, {"appliance": "air purifier", "power": "on"}),
        ),
        ("stop the aircon", (control_appliance, {"appliance": "air conditioner", "power": "off"})),
        ("turn off the bedroom lights", None),
        ("how often should an air purifier's filter be changed", None),
    ],
    (find_movies, add_alarm): [
        ("something scary for tonight?", (find_movies, {"genre": "Horror"})),
        (
            "I just saw a film with Tilda Swinton and loved her. What else has she been in?",
            (find_movies, {"actor": "Tilda Swinton"}),
        ),
        ("wake me at quarter to 6 tmrw morning", (add_alarm, {"time": "05:45", "name?": ...})),
        ("alarm 7.30pm, call it pills", (add_alarm, {"time": "19:30", "name": "pills"})),
        ("set an alarm for me", None),
        ("Play the album Kind of Blue", None),
    ],
    (query_database, update_profile): [
        ("how many customers we got in brazil", (query_database, {"sql": ...})),
        (
            "user 5521 changed jobs, new mail is r.k@example.net. dont ping them about it",
            (update_profile, {"user_id": 5521, "email": "r.k@example.net", "notify": False}),
        ),
        (
            "My boss wants the total of all unpaid invoices before lunch, help",
            (query_database, {"sql": ...}),
        ),
        ("id=77 age=31", (update_profile, {"user_id": 77, "age": 31})),
        ("change my email please", None),
        ("Tell me a joke about databases", None),
    ],
    (get_stock_history, convert_currency): [
        (
            "weekly chart for microsoft incl dividends",
            (get_stock_history, {"symbol": "MSFT", "interval": "1wk", "with_dividends": True}),
        ),
        (
            "the hotel wants 1,250 swiss francs, whats that in pounds",
            (convert_currency, {"amount": 1250, "source": "CHF", "target": "GBP"}),
        ),
        ("NVDA hourly", (get_stock_history, {"symbol": "NVDA", "interval": "1h"})),
        (
            "¿Cuántos pesos mexicanos son 80 dólares?",
            (convert_currency, {"amount": 80, "source": "USD", "target": "MXN"}),
        ),
        ("buy 10 shares of AAPL", None),
        ("convert 5 miles to km", None),
    ],
}
