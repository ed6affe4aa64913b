import pytest

from explorer.cli import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["no such.csv"], "not a file that can be read"), (["--port", "99999"], "1 to 65535")],
)
def test_bad_arguments_end_with_one_clear_line(arguments, message, capsys):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    assert ended.value.code == 2
    assert message in capsys.readouterr().err
