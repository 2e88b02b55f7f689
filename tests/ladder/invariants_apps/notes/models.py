from django.db import models


class Folder(models.Model):
    slug = models.SlugField(max_length=20, unique=True)
    colour = models.CharField(max_length=5, choices=[("red", "Red"), ("blue", "Blue")])
    shared = models.BooleanField(default=False)


class Note(models.Model):
    folder = models.ForeignKey(Folder, on_delete=models.PROTECT)
    title = models.CharField(max_length=40)
    text = models.TextField(blank=True)
    stars = models.PositiveSmallIntegerField(default=0)
    due = models.DateField(null=True, blank=True)
    made = models.DateTimeField(auto_now_add=True)
