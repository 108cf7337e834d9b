import pytest

from contextlab.views.amount import Amount


@pytest.mark.parametrize("typed", ["4500", "4,500", " 4 500 ", "4.500", "4_500", "4.5k", "4'500"])
def test_a_number_is_read_as_people_write_it(typed):
    amount = Amount("Reply", 4000, 0, 32_000, step=500)
    amount.box.value = typed
    assert (amount.value, amount.slider.value, amount.box.value) == (4500, 4500, "4,500")


@pytest.mark.parametrize("typed", ["", "many", "-5", "4,5", "0", "9" * 5000, "1,234.567"])
def test_anything_else_changes_nothing_and_says_so(typed):
    amount = Amount("Window", 1000, 1, 2000)
    amount.box.value = typed
    assert amount.value == 1000
    assert "Still 1,000" in amount.hint.value and amount.hint.layout.display is None


def test_a_typed_number_is_kept_exactly_though_it_is_past_the_end_and_between_steps():
    amount = Amount("Window", 1000, 1, 2000, step=10)
    amount.box.value = "8,192"
    assert (amount.value, amount.slider.value, amount.slider.max) == (8192, 8190, 8190)
    amount.slider.value = 0
    assert (amount.value, amount.box.value) == (1, "1")


def test_the_browser_is_never_sent_a_range_that_its_value_is_outside():
    amount = Amount("Window", 1010, 1, 2000, step=10)
    slider, sent = amount.slider, []
    held = slider.get_state(["value", "max", "step"])
    slider.send_state = lambda key: sent.append(slider.get_state(key))
    for value, most, step in [(200_000, 400_000, 1000), (585, 1170, 1), (8192, 9000, 100)]:
        amount.value = value
        amount.span(most, step)
    for change in sent:
        held |= change
        assert len(change) == 1 and held["value"] <= held["max"]
        assert held["value"] % held["step"] == 0
    assert held == {"value": 8200, "max": 9000, "step": 100}
