from django.urls import path

from madaiops.dashboard.manage import (
    accounts,
    bots,
    channels,
    limits,
    profile,
    setup,
    tokens,
    users,
)

urlpatterns = [
    path("bots/", bots.page, name="bots"),
    path("limits/", limits.page, name="limits"),
    path("limits/<str:account>/", limits.edit, name="edit-limits"),
    path("profile/", profile.page, name="profile"),
    path("setup/", setup.page, name="setup"),
    path("manage/", accounts.listing, name="accounts"),
    path("manage/accounts/<str:account>/", accounts.page, name="account"),
    path("manage/users/", users.listing, name="users"),
    path("manage/users/<int:user_id>/", users.page, name="user"),
    path("manage/tokens/", tokens.page, name="tokens"),
    path("manage/channels/", channels.page, name="channels"),
    path("manage/channels/<int:channel_id>/", channels.edit, name="channel"),
]
