"""FastAPI: an issue tracker of 20 routes. Each `fault:` comment names a failure to be found."""

from datetime import date
from itertools import count
from typing import Annotated, Literal
from uuid import UUID, uuid4

from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

app = FastAPI()
ids = count(1)
projects, issues, comments, labels, users = {}, {}, {}, {}, {}
SPRINT_DAYS = 14
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def signed_in(credentials: Credentials) -> None:
    if credentials is None or credentials.credentials != "let-me-in":
        raise HTTPException(401)


def found(table, key):
    if key not in table:
        raise HTTPException(404)
    return table[key]


guarded = [Depends(signed_in)]


class NewProject(BaseModel):
    key: str = Field(pattern=r"^[A-Z]{2,5}$")
    name: str = Field(min_length=1, max_length=60)


class Project(NewProject):
    id: int


class NewIssue(BaseModel):
    title: str = Field(min_length=1, max_length=120)
    points: int = Field(default=1, ge=0, le=100)
    kind: Literal["bug", "task", "story"] = "task"
    due: date | None = None


class Issue(NewIssue):
    id: UUID
    project_id: int
    closed: bool


class IssueChange(BaseModel):
    title: str | None = Field(default=None, min_length=1, max_length=120)
    points: int | None = Field(default=None, ge=0, le=100)


class NewComment(BaseModel):
    text: str = Field(max_length=500)


class Comment(NewComment):
    id: int


class NewLabel(BaseModel):
    name: str = Field(min_length=1, max_length=20)
    weight: int = Field(default=1, json_schema_extra={"minimum": 0})


class Label(NewLabel):
    id: int


class NewUser(BaseModel):
    login: str = Field(min_length=3, max_length=20)
    bio: str | None = None


class User(BaseModel):
    id: int
    login: str
    bio: str


class Forecast(BaseModel):
    sprints: float


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/projects", status_code=201, dependencies=guarded)
async def create_project(new: NewProject) -> Project:
    if any(project.key == new.key for project in projects.values()):
        raise HTTPException(409, "The key is taken.")
    project = Project(id=next(ids), **new.model_dump())
    projects[project.id] = project
    return project


@app.get("/projects")
async def list_projects(
    sort: str = "id", limit: Annotated[int, Query(ge=1, le=50)] = 10
) -> list[Project]:
    page = [*projects.values()][:limit]
    if sort == "activity":
        page.sort(key=activity_of)  # fault: GET /projects no-server-error  # noqa: F821
    if sort == "name":
        page.sort(key=lambda project: project.name)
    return page


@app.get("/projects/{project_id}")
async def read_project(project_id: int) -> Project:
    return found(projects, project_id)


@app.delete("/projects/{project_id}", status_code=204, dependencies=guarded)
async def delete_project(project_id: int) -> None:
    del projects[found(projects, project_id).id]


@app.get("/projects/{project_id}/forecast")
async def forecast(project_id: int, days_off: Annotated[int, Query(ge=0, le=365)] = 0) -> Forecast:
    found(projects, project_id)
    # fault: GET /projects/{project_id}/forecast no-server-error
    return Forecast(sprints=100 / (SPRINT_DAYS - days_off))


@app.post("/projects/{project_id}/issues", status_code=201, dependencies=guarded)
async def create_issue(project_id: int, new: NewIssue) -> Issue:
    found(projects, project_id)
    if new.due and new.due.year < 2000:
        raise HTTPException(422, "It is due in the past.")
    issue = Issue(id=uuid4(), project_id=project_id, closed=False, **new.model_dump())
    issues[issue.id] = issue
    return issue


@app.get("/projects/{project_id}/issues")
async def list_issues(project_id: int, closed: bool = False) -> list[Issue]:
    return [i for i in issues.values() if (i.project_id, i.closed) == (project_id, closed)][:10]


@app.get("/issues/{issue_id}")
async def read_issue(issue_id: UUID) -> Issue:
    return found(issues, issue_id)


@app.patch("/issues/{issue_id}", dependencies=guarded)
async def change_issue(issue_id: UUID, change: IssueChange) -> Issue:
    issue = found(issues, issue_id).model_copy(update=change.model_dump(exclude_none=True))
    issues[issue_id] = issue
    return issue


@app.post("/issues/{issue_id}/close", dependencies=guarded)
async def close_issue(issue_id: UUID) -> Issue:
    issue = found(issues, issue_id)
    assert not issue.closed  # fault: POST /issues/{issue_id}/close no-server-error
    issue.closed = True
    return issue


@app.post("/issues/{issue_id}/comments", status_code=201, dependencies=guarded)
async def create_comment(issue_id: UUID, new: NewComment) -> Comment:
    comment = Comment(id=next(ids), text=new.text)
    comments[found(issues, issue_id).id, comment.id] = comment
    return comment


@app.get("/issues/{issue_id}/comments/{comment_id}")
async def read_comment(issue_id: UUID, comment_id: int) -> Comment:
    return found(comments, (issue_id, comment_id))


@app.delete("/issues/{issue_id}/comments/{comment_id}", status_code=204, dependencies=guarded)
async def delete_comment(issue_id: UUID, comment_id: int) -> None:
    found(comments, (issue_id, comment_id))
    # fault: DELETE /issues/{issue_id}/comments/{comment_id} deleted-is-gone
    comments.pop(comment_id, None)


@app.post("/labels", status_code=201, dependencies=guarded)
async def create_label(new: NewLabel) -> Label:  # fault: POST /labels invalid-input-refused
    label = Label(id=next(ids), name=new.name, weight=abs(new.weight))
    labels[label.id] = label
    return label


@app.get("/labels/{label_id}")
async def read_label(label_id: int) -> Label:
    return found(labels, label_id)


@app.post("/users", status_code=201)
async def create_user(new: NewUser) -> User:
    user = User(id=next(ids), login=new.login, bio=new.bio or "")
    if len(new.login) < 20:  # fault: POST /users created-is-readable
        users[user.id] = user
    return user


@app.get("/users/{user_id}", dependencies=guarded)
async def read_user(user_id: int) -> User:
    return found(users, user_id)


@app.get("/users/{user_id}/card", response_model=User)
async def user_card(user_id: int, brief: bool = False):
    user = found(users, user_id)
    # fault: GET /users/{user_id}/card response-conforms
    return JSONResponse({**user.model_dump(), "bio": None if brief else user.bio})


@app.get("/audit")
async def audit(credentials: Credentials) -> list[str]:  # fault: GET /audit auth-required
    return [f"{len(projects)} projects"]
