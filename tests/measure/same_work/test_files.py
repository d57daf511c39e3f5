from compartbench.measure.same_work import files


def test_a_file_that_was_saved_just_before_a_run_is_not_its_work(tmp_path):
    before, during = tmp_path / "before", tmp_path / "during"
    before.write_text("rows\n")
    started = files.moment_after_past_changes()
    during.write_text("rows\n")
    assert list(files.stamps_from_before([str(before), str(during)], started)) == [str(before)]
