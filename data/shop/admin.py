"""Pages for the shop's staff."""

from shop import sessions


def staff_only(page):
    def guarded(request):
        user = sessions.authenticate(request.cookies.get("sid"))
        if user is None or not user.is_staff:
            return 403, "Staff only"
        return page(request)

    return guarded
