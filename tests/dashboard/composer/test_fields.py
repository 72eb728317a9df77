"""What is typed means what it looks like, and what is shown reads back the same."""

import pytest
from django.forms import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from dashboard.composer import notation
from dashboard.composer.inputs import HoursField, NamesField, PinsField
from dashboard.fields import CountField, NumberField, PercentField

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(',"\\= 1'))
scalars = texts | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("typed", ["5%", "5", "5,0", "5.0", " 5 % ", "5,000"])
def test_five_percent(typed):
    assert PercentField().clean(typed) == 0.05


@pytest.mark.parametrize("typed", ["nan", "inf", "1e999", "5%%", "1,2,3", "-1", "101", "%"])
def test_what_is_no_share_is_refused(typed):
    with pytest.raises(ValidationError):
        PercentField().clean(typed)


@pytest.mark.parametrize("typed", ["10000", "10,000", "10.000", "10 000"])
def test_ten_thousand(typed):
    assert CountField().clean(typed) == 10_000


@pytest.mark.parametrize("typed", ["36 hours", "36h", "1,5 days", "1.5 D", "2160 mins", "129600 s"])
def test_a_day_and_a_half(typed):
    assert HoursField().clean(typed) == 36


@pytest.mark.parametrize("field", [NumberField(), PercentField(max_value=None), HoursField()])
@given(st.floats(1e-6, 1e9))
def test_a_number_reads_back_exactly(field, number):
    assert field.clean(field.prepare_value(number)) == number


@given(st.lists(scalars))
def test_values_read_back_with_their_types(values):
    typed = notation.write_list(map(notation.write_value, values))
    assert repr([notation.read_value(each) for each in notation.items(typed)]) == repr(values)


@given(st.lists(texts))
def test_names_read_back(names):
    field = NamesField(required=False)
    assert field.clean(field.prepare_value(names)) == names


@given(st.dictionaries(texts, st.sampled_from(["control", "2"])))
def test_pins_read_back(pins):
    field = PinsField(required=False)
    assert field.clean(field.prepare_value(pins)) == pins
