from nifra.core.parallel import in_order, map_on_all_cores


def test_results_are_put_back_in_order():
    assert [*in_order(iter([(2, b"c"), (0, b"a"), (3, b"d"), (1, b"b")]))] == [*b"a b c d".split()]


def test_a_worker_does_its_own_tasks_itself():
    def run(_):
        try:
            return b"".join(in_order(map_on_all_cores(lambda task: b"%d" % task, 3, 2)))
        except AssertionError:  # multiprocessing's answer to a worker that starts workers
            return b"refused"

    assert dict(map_on_all_cores(run, 2, 2)) == {0: b"012", 1: b"012"}
