from django.urls import path

from madaiops.access import views

urlpatterns = [
    path("login/", views.sign_in, name="login"),
    path("login/code/", views.enter_code, name="login-code"),
    path("logout/", views.sign_out, name="logout"),
]
