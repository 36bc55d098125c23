"""Model-written tools with long descriptions, and requests as people type them. Designs are chosen on these.

A request comes with its tool and the arguments that it needs, or with None if no call is right. A tuple holds
several accepted values, and `...` accepts any.
"""

from typing import Literal


def get_current_weather(location: str, unit: Literal["celsius", "fahrenheit"] = "fahrenheit"):
    """Retrieves the current weather conditions for a specified location, including temperature and wind.

    Args:
        location: The location in the format 'City, State (abbr)' such as 'Reno, NV', or 'City, Country' if
            it is outside the United States.
        unit: The unit in which the temperature is reported.
    """


def start_download(url: str, retries: int = 3, verify_tls: bool = True):
    """Starts downloading a file in the background and stores it in the user's Downloads directory.

    Args:
        url: The full address of the file, including its scheme.
        retries: How many times to try again after a network failure.
        verify_tls: Whether the server's certificate must be valid.
    """


def find_stays(
    city: str,
    rooms: int = 1,
    min_stars: Literal[1, 2, 3, 4, 5] = 1,
    pets: Literal["True", "False", "dontcare"] = "dontcare",
):
    """Searches for accommodation in a given city that matches the traveller's preferences.

    Args:
        city: The city where accommodation is wanted, in English and without the country.
        rooms: The number of rooms that are needed.
        min_stars: The lowest star rating that is acceptable.
        pets: Whether the place must allow pets. 'dontcare' means that there is no preference.
    """


def reserve_stay(hotel: str, city: str, check_in: str, nights: int, rooms: int = 1):
    """Reserves rooms at a selected hotel for given dates. The booking is binding.

    Args:
        hotel: The name of the hotel.
        city: The city that the hotel is in.
        check_in: The first day of the stay, in the format 'YYYY-MM-DD'.
        nights: The length of the stay in nights.
        rooms: The number of rooms to reserve.
    """


def run_command(command: str, timeout_ms: int = 30000):
    """Executes a command in the Linux shell of the user's machine and returns its output. Several commands
    can be joined with '&&'.

    Args:
        command: The command line to execute.
        timeout_ms: The time in milliseconds after which the command is stopped.
    """


def update_order_item(
    item_id: str,
    size: Literal["small", "medium", "large"] = "medium",
    temperature: Literal["hot", "iced"] = "hot",
    milk: Literal["whole", "oat", "soy", "none"] = "whole",
    note: str = "",
):
    """Modifies a drink that is already in the customer's order, according to their new preferences.

    Args:
        item_id: The unique identifier of the drink in the order.
        size: The size of the cup.
        temperature: How the drink is served.
        milk: The kind of milk to use.
        note: Any other instruction for the barista.
    """


def list_findings(project_uuid: str, include_suppressed: bool = False, page: int = 1, page_size: int = 100):
    """Returns a paginated list of all vulnerability findings for a specific project.

    Args:
        project_uuid: The UUID of the project.
        include_suppressed: Whether findings that were suppressed by an analyst are included.
        page: The page to return, counting from 1.
        page_size: The number of findings on a page.
    """


def get_project_badge(name: str, version: str):
    """Retrieves an SVG badge that shows the current vulnerability metrics of a project.

    Args:
        name: The name of the project.
        version: The version of the project, such as '1.0.0'.
    """


def delete_api_key(public_id: str):
    """Permanently removes the specified API key from its team.

    Args:
        public_id: The public identifier of the key.
    """


def search_web(query: str, since: Literal["day", "week", "month", "any"] = "any"):
    """Searches the web for up-to-date information on any topic and returns the most relevant results.

    Args:
        query: The words to search for.
        since: Limits the results to a recent period.
    """


def generate_image(prompt: str, width: int = 512, height: int = 512):
    """Generates a digital image from a description. Use it whenever the user wants a picture or a drawing.

    Args:
        prompt: A description of the image.
        width: The width in pixels.
        height: The height in pixels.
    """


def todo(action: Literal["add", "delete", "complete"], content: str):
    """Manages the user's todo list by adding, deleting or completing an entry.

    Args:
        action: What to do with the entry.
        content: The text of the entry.
    """


def find_events(
    kind: Literal["Music", "Theater", "Sports"], city: str, date: str | None = None, max_price: float = 0
):
    """Finds cultural and sporting events that take place in a city, optionally on a particular date.

    Args:
        kind: The category of the event.
        city: The city, in the format 'City, State' such as 'Austin, TX'.
        date: The date in the format 'MM/DD/YYYY'. If it is not given, the coming week is searched.
        max_price: The highest ticket price in dollars. Zero means no limit.
    """


def request_ride(destination: str, seats: int, kind: Literal["Pool", "Regular", "Luxury"]):
    """Books a cab from the user's current position to a destination.

    Args:
        destination: The address or place to go to.
        seats: The number of seats to reserve.
        kind: The type of ride.
    """


def send_payment(
    receiver: str, amount: float, method: Literal["balance", "debit", "credit"], private: bool = False
):
    """Sends money to one of the user's contacts with the chosen payment method.

    Args:
        receiver: The name of the contact.
        amount: The amount in dollars.
        method: The source of the money.
        private: Whether the payment is hidden from the user's feed.
    """


def search_products(
    keywords: str, colors: list[str] | None = None, sizes: list[str] | None = None, max_price: float = 0
):
    """Searches the shop's inventory for products, with optional filters on their attributes.

    Args:
        keywords: The kind of product, without its colour or size.
        colors: The colours to include, in English.
        sizes: The sizes to include, such as 'S', 'XL' or '42'.
        max_price: The highest price. Zero means no limit.
    """


def hand_over_to_human(reason: str = "customer request"):
    """Transfers the conversation to a human agent, when the customer asks for one.

    Args:
        reason: A short note for the human agent.
    """


def check_order_status(order_id: str):
    """Checks the current status of an order, including where its parcel is.

    Args:
        order_id: The identifier of the order, as shown in the confirmation email.
    """


def get_metric(
    host: str, metric: Literal["cpu", "memory", "disk", "network"], minutes: int = 60, average: bool = False
):
    """Queries the monitoring system for the values of one metric on a host over a recent period.

    Args:
        host: The host name or IP address.
        metric: The metric to read.
        minutes: How far back to look, in minutes.
        average: If true, only the mean over the period is returned.
    """


def record_expense(
    amount: float, currency: str, category: Literal["travel", "meals", "office", "other"], date: str = "today"
):
    """Records a business expense in the accounting system so that it can be reimbursed.

    Args:
        amount: The amount that was paid.
        currency: The three-letter ISO 4217 code of the currency.
        category: The category under which it is booked.
        date: The day of the expense as 'YYYY-MM-DD'.
    """


def play_media(
    title: str, room: Literal["Living room", "Kitchen", "Patio"] = "Living room", artist: str = ""
):
    """Plays a song on one of the speakers in the house.

    Args:
        title: The title of the song.
        room: Where the speaker is.
        artist: The performer, if the user names one.
    """


def set_volume(level: int):
    """Sets the volume of all speakers.

    Args:
        level: The volume, from 0 (silent) to 100 (loudest).
    """


REQUESTS = {
    (get_current_weather, start_download): [
        (
            "hey im heading to tulsa later, do i need a jacket or nah",
            (get_current_weather, {"location": "Tulsa, OK"}),
        ),
        (
            "Qual é a temperatura agora em Lisboa? em graus celsius por favor",
            (get_current_weather, {"location": ("Lisbon, Portugal", "Lisboa, Portugal"), "unit": "celsius"}),
        ),
        (
            "grab https://files.example.org/iso/v9.img pls. their cert expired so skip that check",
            (start_download, {"url": "https://files.example.org/iso/v9.img", "verify_tls": False}),
        ),
        (
            "My sister lives in Nairobi and I'm about to call her. We always start by talking about the "
            "weather, so what's it like there? I only understand Celsius.",
            (get_current_weather, {"location": "Nairobi, Kenya", "unit": "celsius"}),
        ),
        ("why is the sky sometimes green before a storm", None),
        ("can you download it again", None),
    ],
    (find_stays, reserve_stay): [
        (
            "need somewhere to sleep in Kraków, me + dog, nothing under 3 stars",
            (find_stays, {"city": ("Kraków", "Krakow", "Cracow"), "min_stars": 3, "pets": "True"}),
        ),
        ("I'm looking for a hotel in Denver.", (find_stays, {"city": "Denver"})),
        (
            "ok go ahead with the Blue Heron Inn in Portland, arriving march 3rd 2027 leaving on the 7th, "
            "two rooms",
            (
                reserve_stay,
                {"hotel": "Blue Heron Inn", "city": "Portland", "check_in": "2027-03-03"}
                | {"nights": 4, "rooms": 2},
            ),
        ),
        ("Busco dos habitaciones en Londres", (find_stays, {"city": "London", "rooms": 2})),
        ("Book me the Grand Plaza in Madrid", None),
        ("I want to rent a car in Denver from June 2 to June 5 2027", None),
    ],
    (run_command,): [
        ("whats eating my disk", (run_command, {"command": ...})),
        ("docker ps", (run_command, {"command": "docker ps"})),
        (
            "say hello using echo, and kill it if it takes over 2 sec",
            (run_command, {"command": ..., "timeout_ms": 2000}),
        ),
        ("make a folder called drafts on my desktop", (run_command, {"command": ...})),
        ("thanks, that's all for today!", None),
        ("Write me a haiku about autumn", None),
    ],
    (update_order_item,): [
        (
            "change my latte (id d-771) to a big one w/ oat",
            (update_order_item, {"item_id": "d-771", "size": "large", "milk": "oat"}),
        ),
        (
            "It's boiling outside!! Could you make drink 12 a cold one instead, and no milk at all thx",
            (update_order_item, {"item_id": "12", "temperature": "iced", "milk": "none"}),
        ),
        (
            "item A9: small, and tell them to leave the lid off",
            (update_order_item, {"item_id": "A9", "size": "small", "note": ...}),
        ),
        ("把编号 c55 的饮料换成豆奶", (update_order_item, {"item_id": "c55", "milk": "soy"})),
        ("what time do you close on sundays", None),
        ("I'd like to add a blueberry muffin", None),
    ],
    (list_findings, get_project_badge, delete_api_key): [
        (
            "Show vulns for 7c1e9f20-55aa-4b7e-9d11-0a2b3c4d5e6f, the suppressed ones too",
            (
                list_findings,
                {"project_uuid": "7c1e9f20-55aa-4b7e-9d11-0a2b3c4d5e6f", "include_suppressed": True},
            ),
        ),
        (
            "For our README I want that little status picture. project is billing-api, we're on 2.14.0",
            (get_project_badge, {"name": "billing-api", "version": "2.14.0"}),
        ),
        ("key odt_k3Jx leaked in a screenshot, get rid of it", (delete_api_key, {"public_id": "odt_k3Jx"})),
        (
            "third page of findings, 20 at a time, project 00aa11bb-1111-2222-3333-444455556666",
            (
                list_findings,
                {"project_uuid": "00aa11bb-1111-2222-3333-444455556666", "page": 3, "page_size": 20},
            ),
        ),
        ("create a new api key for the team Automation", None),
        ("How do I list the findings of my project?", None),
    ],
    (search_web, generate_image): [
        ("who won the cricket yesterday", (search_web, {"query": ..., "since": ("day", "week", "any")})),
        (
            "a fox wearing a raincoat, watercolor, 1024x768",
            (generate_image, {"prompt": ..., "width": 1024, "height": 768}),
        ),
        ("최근 일주일 반도체 수출 뉴스 찾아줘", (search_web, {"query": ..., "since": "week"})),
        (
            "My kid is obsessed with submarines, can u draw one that looks like a banana",
            (generate_image, {"prompt": ...}),
        ),
        ("hi", None),
        ("Turn this into speech with a female voice: welcome aboard", None),
    ],
    (todo,): [
        ("dont let me forget to call the plumber", (todo, {"action": "add", "content": ...})),
        ("done with 'renew passport' finally", (todo, {"action": "complete", "content": "renew passport"})),
        (
            "Hi there! I've decided against the marathon, so take buy running shoes off my list.",
            (todo, {"action": "delete", "content": "buy running shoes"}),
        ),
        ("todo: water plants", (todo, {"action": "add", "content": "water plants"})),
        ("What's a good way to stop procrastinating?", None),
        ("asdf", None),
    ],
    (find_events, request_ride, send_payment): [
        (
            "I'm bored. any plays on in chicago on april 9th 2027?",
            (find_events, {"kind": "Theater", "city": "Chicago, IL", "date": "04/09/2027"}),
        ),
        (
            "get the three of us to 88 Elm Street, cheapest shared option",
            (request_ride, {"destination": "88 Elm Street", "seats": 3, "kind": "Pool"}),
        ),
        (
            "pay back Noor 42.50 from my debit card and keep it off my feed",
            (send_payment, {"receiver": "Noor", "amount": 42.5, "method": "debit", "private": True}),
        ),
        (
            "I love live jazz. I'll be in Seattle, find me something under 40 bucks",
            (find_events, {"kind": "Music", "city": "Seattle, WA", "max_price": 40}),
        ),
        ("I'd like to send some money to my brother", None),
        ("Find me a dentist in Oakland, CA", None),
    ],
    (search_products, hand_over_to_human, check_order_status): [
        (
            "do u have hoodies in navy or black, size L?",
            (search_products, {"keywords": ..., "colors": ["navy", "black"], "sizes": ["L"]}),
        ),
        ("this is useless. let me talk to a real person", (hand_over_to_human, {"reason?": ...})),
        (
            "Hello, I ordered 2 weeks ago and STILL nothing. The email says:\nThank you for shopping with us!"
            "\nOrder no. 88-20417\nTotal: 59.90\nWhat is going on??",
            (check_order_status, {"order_id": "88-20417"}),
        ),
        (
            "cari sepatu lari warna merah ukuran 42",
            (search_products, {"keywords": ..., "colors": ["red"], "sizes": ["42"]}),
        ),
        ("where's my order", None),
        ("Are you a robot?", None),
    ],
    (get_metric, record_expense, play_media, set_volume): [
        (
            "avg RAM on 10.2.0.17 over the last 3 hrs",
            (get_metric, {"host": "10.2.0.17", "metric": "memory", "minutes": 180, "average": True}),
        ),
        (
            "taxi from the airport was 3400 yen on 2 feb 2027, put it on expenses",
            (record_expense, {"amount": 3400, "currency": "JPY", "category": "travel", "date": "2027-02-02"}),
        ),
        (
            "im cooking, put on Blue Train by coltrane in here",
            (play_media, {"title": "Blue Train", "room": "Kitchen", "artist": ...}),
        ),
        ("mute everything", (set_volume, {"level": 0})),
        ("reboot db-4, its cpu is stuck at 100%", None),
        ("Who wrote Blue Train?", None),
    ],
}
