from legato_service.engine.cache import Cache


def test_a_load_is_kept_though_a_later_one_began_and_has_not_ended():
    cache = Cache(10, 60)

    def load():
        # Another caller misses meanwhile, and gets nothing.
        assert cache.get_many(["key"], lambda keys: {}) == {}
        return "first"

    cache.get("key", load)
    assert cache.get("key", lambda: "again") == "first"


def test_a_load_is_not_kept_if_its_key_was_forgotten_meanwhile():
    cache = Cache(10, 60)

    def load():
        cache.forget(["key"])
        cache.get_many(["key"], lambda keys: {})
        return "stale"

    cache.get("key", load)
    assert cache.get("key", lambda: "fresh") == "fresh"
