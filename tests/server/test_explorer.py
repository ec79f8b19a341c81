"""The explorer, in Chromium."""

from rir_plugin import HybridRIR, Recommender
from support.serving import serving
from support.shop import grocer_log, shop_items, shop_log

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_user_an_item_and_rules(browser, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    def one(selector):
        return browser.find_element("css selector", selector)

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return browser.execute_script(script, selector)

    def shows(selector, expected):
        WebDriverWait(browser, 30, 0.02).until(lambda _: texts(selector) == list(expected))

    marked = {"u1": MARKUP, "003": f"{MARKUP}3"}
    shop = Recommender(HybridRIR(8, random_state=0)).fit(shop_log(60, 80, 900).replace(marked))
    shop.set_item_features(shop_items(80).replace(marked).assign(title=MARKUP))
    shop.save(tmp_path / "model")
    listed = "#list td:nth-child(2) button"
    with serving(tmp_path / "model", token="s3cret") as server:
        browser.get(home := f"http://127.0.0.1:{server.port}/")
        WebDriverWait(browser, 30, 0.02).until(lambda _: one("#token").is_displayed())
        one("#token").send_keys("s3cret\n")
        shows("#facts", ["HybridRIR, 60 users, 80 items"])
        one("#name").send_keys("ONERROR")
        shows("#matches button", [MARKUP])
        one("#matches button").click()
        shows(listed, best := shop.recommend(MARKUP)["item"])
        shows("#why td:first-child", shop.explain(MARKUP, best[0], 12)["signal"])
        assert set(texts("#history small")) == {MARKUP}

        one("#deny").send_keys(best[0])
        one("#where").send_keys('{"colour": 1}')
        one("#show").click()
        WebDriverWait(browser, 30, 0.02).until(lambda _: "no column" in one("#problem").text)
        one("#where").clear()
        one("#where").send_keys('{"price": {"max": 6}}')
        one("#cap").send_keys("brand")
        one("#show").click()
        rules = {"deny": best[0], "where": {"price": {"max": 6}}, "cap": {"brand": 2}}
        shows(listed, ruled := shop.recommend(MARKUP, **rules)["item"])
        one(listed).click()
        shows(listed, shop.similar(ruled[0], **rules)["similar_item"])

        assert not texts("img")
        fetched = browser.execute_script("return performance.getEntriesByType('resource')")
        assert fetched and all(entry["name"].startswith(home) for entry in fetched)


def test_the_printed_address_opens_it_and_leaves_no_token_in_sight(browser, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    Recommender(HybridRIR(8)).fit(shop_log(60, 80, 900)).save(tmp_path / "model")
    with serving(tmp_path / "model") as server:
        browser.get(server.explorer)
        WebDriverWait(browser, 30, 0.02).until(
            lambda _: browser.find_elements("css selector", "#matches button")
        )
        assert browser.current_url == f"http://127.0.0.1:{server.port}/"


def test_the_lists_of_a_shop_and_its_stored_rules(browser, tmp_path):
    from selenium.webdriver.support.select import Select
    from selenium.webdriver.support.wait import WebDriverWait

    def one(selector):
        return browser.find_element("css selector", selector)

    def shows(expected):
        one("#show").click()
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        WebDriverWait(browser, 30, 0.02).until(
            lambda _: browser.execute_script(script, "#list td:nth-child(2) button") == [*expected]
        )

    shop = Recommender(HybridRIR(8, random_state=0)).fit(grocer_log(), item_features=shop_items())
    shop.set_rules({MARKUP: {"pin": {"100": 1}}}).save(tmp_path / "model")
    with serving(tmp_path / "model") as server:
        browser.get(server.explorer)
        WebDriverWait(browser, 30, 0.02).until(lambda _: one("#page").is_displayed())
        Select(one("#page")).select_by_value("cart")
        Select(one("#scenario")).select_by_index(1)
        one("#cart").send_keys("010\n020")
        one("#boost").send_keys('[{"items": ["100"], "by": 2}]')
        rules = {"scenario": MARKUP, "boost": [{"items": ["100"], "by": 2}]}
        shows(shop.recommend(cart=["010", "020"], **rules)["item"])
        said = "It is boosted by 2. It is pinned to place 1."
        WebDriverWait(browser, 30, 0.02).until(lambda _: said in one("#why p").text)
        Select(one("#page")).select_by_value("again")
        one("#name").send_keys("u1")
        shows(shop.recommend("u1", only_seen=True, **rules)["item"])
        Select(one("#side")).select_by_value("item")
        Select(one("#relation")).select_by_value("together")
        Select(one("#same")).select_by_value("brand")
        one("#name").clear()
        one("#name").send_keys("010")
        shows(shop.similar("010", together=True, same="brand", **rules)["similar_item"])
