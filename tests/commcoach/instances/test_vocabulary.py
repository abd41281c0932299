import pytest

from commcoach.instances.vocabulary import hints_in


@pytest.mark.parametrize(
    "pasted",
    [
        "\N{BYTE ORDER MARK}Jablonski\r\nShabda  Kahn\r\n",
        "- Jablonski\n• Shabda Kahn",
        "1. Jablonski\n2) Shabda Kahn",
        '"Jablonski", „Shabda Kahn“.',
        "Jablonski、Shabda Kahn",
        "in this talk we hear how Jablonski was succeeded by Shabda Kahn.",
    ],
)
def test_a_list_as_people_paste_it_reads_like_a_clean_one(pasted):
    assert hints_in(pasted) == ["Jablonski", "Shabda Kahn"]


def test_names_keep_their_own_punctuation():
    names = ["Dr. Müller", "Node.js", "3M", "C++", "O'Neill", "1Password"]
    assert hints_in(f"Names: {', '.join(names)}.") == ["Names", *names]


def test_names_with_only_spaces_between_them_count_one_by_one():
    assert {"Jablonski", "Kahn", "Dimmitt"} < set(hints_in("Jablonski Kahn Dimmitt"))


def test_the_admin_shows_what_it_read(people, admin_client):
    people.demo.vocabulary = "- Jablonski\n- <b>Kahn"
    people.demo.save()
    page = admin_client.get(f"/admin/instances/instance/{people.demo.pk}/change/").text
    assert "Jablonski · &lt;b&gt;Kahn" in page
