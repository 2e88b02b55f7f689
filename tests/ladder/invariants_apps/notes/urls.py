from django.http import HttpResponseNotAllowed, JsonResponse
from django.urls import include, path
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action, api_view
from rest_framework.response import Response

from .models import Folder, Note


class FolderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Folder
        fields = ["id", "slug", "colour", "shared"]


class NoteSerializer(serializers.ModelSerializer):
    class Meta:
        model = Note
        fields = "__all__"

    def validate_title(self, title):
        if title == "untitled":
            raise LookupError(title)  # fault: POST /api/notes/ no-server-error
        return title


class ReminderSerializer(serializers.Serializer):
    email = serializers.EmailField()
    hours = serializers.IntegerField(min_value=3, max_value=48)


class Folders(viewsets.ModelViewSet):  # fault: DELETE /api/folders/{pk}/ no-server-error
    queryset = Folder.objects.order_by("id")
    serializer_class = FolderSerializer


class Notes(viewsets.ModelViewSet):
    queryset = Note.objects.order_by("id")
    serializer_class = NoteSerializer
    http_method_names = ["get", "post", "delete"]

    @action(detail=True)
    def excerpt(self, request, pk):
        # fault: GET /api/notes/{pk}/excerpt/ no-server-error
        words = int(request.query_params.get("words", 3))
        return Response(self.get_object().text.split()[:words])


@api_view(["POST"])
def remind(request):
    reminder = ReminderSerializer(data=request.data)
    reminder.is_valid(raise_exception=True)
    return Response(reminder.data)


def feedback(request):
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    mood = request.POST.get("mood", "")
    if mood.startswith("!"):
        raise RuntimeError(mood)  # fault: POST /feedback/ no-server-error
    return JsonResponse({"thanks": True})


router = routers.DefaultRouter()
router.register("folders", Folders)
router.register("notes", Notes)
urlpatterns = [
    path("api/", include(router.urls)),
    path("api/remind/", remind),
    path("feedback/", feedback),
]
