"""Reading and working the step-through page."""


def text(page, selector):
    return " ".join(page.text_content(selector).split())


def current_row(page):
    return page.locator("tr[aria-current] td").all_text_contents()


def step_of(page):
    return int(page.input_value("#slider"))


def seek(page, step):
    page.fill("#slider", str(step))


def centre(page, selector, index=0):
    box = page.locator(selector).nth(index).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def box(page, selector):
    return page.eval_on_selector(selector, "(node) => node.getBoundingClientRect().toJSON()")


def click_point(page, index):
    page.mouse.click(*centre(page, "#plot .point", index))


def drag_point(page, index, across, down):
    x, y = centre(page, "#plot .point", index)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + across, y + down, steps=3)
    page.mouse.up()


def typed_points(page):
    return page.input_value("#typed")


def row_labels(page):
    return page.locator("#plot .number").all_text_contents()


def drawn_sides(page):
    """For each point, whether it lies in the region that is tinted as positive."""
    return page.evaluate("""() => [...document.querySelectorAll("#plot .point")].map((point) => {
        const { x, y, width, height } = point.getBBox();
        const centre = new DOMPoint(x + width / 2, y + height / 2);
        return document.getElementById("above").isPointInFill(centre);
    })""")


def wait_for_paint(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def resize(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    wait_for_paint(page)  # The page lays itself out anew only just before it paints.


def swipe(page, start, end):
    """Drag a finger from start to end. The browser may take that for scrolling."""
    session = page.context.new_cdp_session(page)
    for k in range(9):
        x = start[0] + (end[0] - start[0]) * k / 8
        y = start[1] + (end[1] - start[1]) * k / 8
        event = {"type": "touchMove" if k else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", event)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_for_paint(page)
