import time

import pytest

from legato.errors import NotFoundError
from legato.values import Profile, UpdateProfileRequest, UserRequest


def test_a_slow_retry_cannot_bring_an_erased_profile_back(start_service, store_fields):
    managing, user = start_service(**store_fields).engine.managing, UserRequest(user_id="u")

    def update(given_unix_s):
        managing.update_profile(
            UpdateProfileRequest(user_id="u", profile=Profile(mbti="INTJ"), given_unix_s=given_unix_s)
        )

    update(asked_unix_s := time.time())
    managing.delete_user(user)
    update(asked_unix_s)
    with pytest.raises(NotFoundError):
        managing.get_profile(user)
    update(time.time())
    assert managing.get_profile(user).profile.mbti == "INTJ"
