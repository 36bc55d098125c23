from thinkact.documents.pages import Piece
from thinkact.documents.search.excerpts import Room, written
from thinkact.documents.search.excerpts import excerpts as within

FILLER = [f"The {thing} is cleaned by the porter on every working day." for thing in ("hall", "lift", "yard")]
LOCKERS = " ".join([*FILLER, "A locker costs 4 pounds.", "It is paid monthly.", *map(str.upper, FILLER)])


def piece(name, text):
    return Piece(name, (), f"{name}.md", text, "shelf", name)


def excerpts(ranked, read, seen):
    return within(ranked, read, seen, Room(2000), lambda piece: [piece])


def reader(word):
    return lambda texts: [10.0 * (word in text) for text in texts]


RANKED = [(piece("best", LOCKERS.replace("locker", "desk")), 5.0), (piece("next", LOCKERS), 4.0)]


def test_the_best_piece_is_whole_and_another_shows_its_telling_sentence_with_its_neighbours():
    best, other = excerpts(RANKED, reader("locker"), ())
    assert best.text == RANKED[0][0].text
    assert other.text == f"… {FILLER[2]} A locker costs 4 pounds. It is paid monthly. …"
    assert all(run in LOCKERS for run in other.runs)


def test_a_later_search_shows_the_rest_of_a_piece_and_no_sentence_twice():
    seen = {digest for one in excerpts(RANKED, reader("locker"), ()) for digest in one.seen_with(())}
    assert RANKED[0][0].digest in seen and RANKED[1][0].digest not in seen
    (rest,) = excerpts(RANKED[1:], reader("lift"), seen)
    assert rest.text == f"{FILLER[0]} {FILLER[1]} … {' '.join(FILLER).upper()}"
    assert rest.seen_with(seen) == [RANKED[1][0].digest]


def test_a_list_comes_with_the_line_that_leads_to_it():
    text = f"{FILLER[0]}\n{FILLER[1]}\n{FILLER[2]}\nThese are banned:\nKites\nDrums\nStilts"
    assert excerpts([RANKED[0], (piece("rules", text), 4.0)], reader("banned"), ())[1].text.endswith("Stilts")


def test_a_row_keeps_all_its_cells():
    row = f"Room: 12; Notes: {LOCKERS}; Floor: 3"
    assert excerpts([RANKED[0], (piece("rooms", row), 4.0)], reader("locker"), ())[1].text == row


def test_what_does_not_fit_or_is_far_behind_is_left_out():
    many = [(piece(f"page{n}", LOCKERS.replace("4", str(n))), -n / 10) for n in range(8)]
    assert 1800 < len(written(excerpts(many, reader("o"), ()))) <= 2000
    assert len(excerpts([RANKED[0], (RANKED[1][0], -4.0)], reader("locker"), ())) == 1
