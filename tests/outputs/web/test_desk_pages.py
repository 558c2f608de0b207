"""Correcting, erasing and listing referrals, as staff do in a browser."""

from tests.support.made_up_log import phonation
from tests.support.rigs import need_module
from tests.support.staff import visits_in
from tests.support.web_client import ask


def screened(served, **scores):
    for code, score in scores.items():
        served.booth.reception.set_code(code)
        yield served.say(phonation(score))


def codes(served):
    return [visit.participant for visit in visits_in(served.booth.log_dir)]


def test_staff_recode_void_restore_and_erase(serve, open_page):
    expect = need_module("playwright.sync_api").expect
    served = serve()
    _, second = screened(served, P1=0.9, P2=0.9)
    live, page = open_page(served.link("/operator")), open_page(f"{served.url}/operator")

    def press(name):
        page.get_by_role("button", name=name).click()

    page.get_by_role("link", name=f"Edit {second.id[:8]}").click()
    for typed, told in (("<b> x", "never a name"), ("p3", "now has the code P3")):
        page.get_by_label("The right code").fill(typed)
        press("Change the code")
        expect(page.locator("#told")).to_contain_text(told)
    expect(live.locator("#visits")).to_contain_text("P3")
    press("Void this visit")
    expect(live.locator("#visits tr")).to_have_count(1)
    page.goto(f"{served.url}/search?id=P3")
    press("Let it count again")
    expect(live.locator("#visits tr")).to_have_count(2)

    press("Erase all of P3")
    expect(page.locator("#erasure tbody tr")).to_have_count(1)
    list(screened(served, P3=0.1))
    press("Erase for good")
    expect(page.locator("#told")).to_contain_text("the list has changed")
    assert codes(served) == ["P1", "P3", "P3"]
    press("Erase for good")
    expect(page.locator("#told")).to_contain_text("Erased. Visits: 2.")
    expect(live.locator("#visits tr")).to_have_count(1)
    assert codes(served) == ["P1"]


def test_a_link_or_a_visitor_changes_nothing(serve):
    served = serve()
    list(screened(served, P1=0.9))
    assert served.ask("/correct?id=P1&action=void").status == 200
    assert served.ask("/erase?id=P1", "POST").status == 303
    assert served.ask("/erase?id=P7").status == 404
    for path in ("/correct", "/erase"):
        assert ask(served.port, f"{path}?id=P1", "POST").status == 401
    assert codes(served) == ["P1"]


def test_todays_referrals_print_on_a_sheet_each(serve, open_page):
    served = serve()
    list(screened(served, P1=0.9, P2=0.1, P3=0.8))
    page = open_page(served.link("/referrals"))
    assert page.locator("#referrals td:nth-child(4)").all_inner_texts() == ["P1", "P3"]
    page.get_by_role("button", name="Open all their pages").click()
    page.wait_for_url("**/referrals/pages?*")
    assert page.pdf(format="Letter").count(b"/Type /Page\n") == 2
