"""Work counted in steps of SQLite's virtual machine, which shows a scan whatever the machine's speed."""

from sqlalchemy import event

from tests.pages.filling import correct, grade, queue, store


def test_more_entries_make_no_page_and_no_write_dearer(client, database):
    steps = []
    event.listen(
        database.engine,
        "checkout",
        lambda connection, *_: connection.set_progress_handler(lambda: steps.append(None), 1),
    )

    def cost(action, *arguments):
        steps.clear()
        action(*arguments)
        return len(steps)

    def costs_with(entrants):
        for number in entrants:
            store(database, correct(1.0 + number), author=f"a{number}", model=f"m{number}")
        newcomer = queue(database, author=f"new{entrants}", model=f"new{entrants}")
        paths = ("/", "/problems", "/problems/2?unranked=true", "/model?name=m0", "/submissions")
        pages = {path: cost(client.get, path) for path in paths}
        return pages | {"write": cost(grade, database, newcomer, correct(500.0 + entrants.stop))}

    few, many = costs_with(range(55)), costs_with(range(55, 165))
    assert {name: (few[name], many[name]) for name in few if not 0 < many[name] < 1.2 * few[name]} == {}
