import pytest

import spanwatch as sw

EXPECTED = {"stay 1": {"NL1": -0.21, "NL2": 0.05}, "stay 2": {"NL1": 0.5, "NL2": -1.5}}


@pytest.fixture
def read(tmp_path):
    def read(text, units=None):
        (tmp_path / "members.csv").write_text(text, "utf-8")
        return sw.read_members(tmp_path / "members.csv", units)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "member,NL1,NL2\nstay 1,-0.21,0.05\nstay 2,0.5,-1.5\n",
        ",NL1 [mm],NL2 (mm)\nstay 1,-0.21,0.05\n\nstay 2,0.5,-1.5",
        "From the model\n\nmember;NL1;NL2\r\nstay 1;−0,21;0,05\r\nstay 2;0,5;-1,5\r\n",
        "NL2,note,member,NL1\n0.05,new,stay\xa01,-0.21\n-1.5,,stay 2,0.5\n-1.45,,Total,0.29\n",
        "sensor,unit,stay 1,stay 2\nNL1,mm,-0.21,0.5\nNL2,mm,0.05,-1.5\n",
        "sensor,stay 1,stay 2\nNL1,-0.21,0.5\nNL2,0.05,-1.5\n",
        "member,sensor,shift\nstay 1,NL1,-0.21\nstay 1,NL2,0.05\nstay 2,NL1,0.5\nstay 2,NL2,-1.5\n",
        "sensor,member,shift\nNL1,stay 1,-0.21\nNL2,stay 1,0.05\nNL1,stay 2,0.5\nNL2,stay 2,-1.5\n",
    ],
)
def test_every_layout_gives_the_same_table(read, text):
    assert read(text, {"NL1": "mm"}) == EXPECTED


def test_numbers_name_members_and_blanks_are_left_out(read):
    assert read("bar,a,b\n1,0.5,\n02,,2.5\n") == {"1": {"a": 0.5}, "02": {"b": 2.5}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("member,a,b\nx,1,2\ny,3,4\nx,5,6\n", "line 4 gives 'a' a second shift"),
        ("member,a,b\nx,1,2\n,3,4\n", "line 3 has a shift but no name"),
        ("member,a,b\nx,1,2\ny,3,4\nz,5,big\n", "line 4: 'big'"),
        ("member,a [m],b\nx,1,2\n", "'a' is in m here, but in mm"),
        ("a,b\n1,2\n3,4\n", "none names the members"),
        ("x,1,2\ny,3,4\n", "needs a header"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, cause):
    with pytest.raises(sw.InputError, match=cause):
        read(text, {"a": "mm", "b": ""})
