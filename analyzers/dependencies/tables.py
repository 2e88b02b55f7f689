"""What is known of distributions without installing them. Their names are normalised."""

import sys


def _table(text: str) -> dict[str, list[str]]:
    rows = (row.partition(":") for row in text.replace("\n", ";").split(";") if row.strip())
    return {key.strip(): values.split() for key, _, values in rows}


# Of every supported Python, whichever runs nifra.
STANDARD = sys.stdlib_module_names | {
    *"""__main__ aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt
    distutils imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes profiling smtpd
    sndhdr spwd sunau telnetlib test uu xdrlib""".split()  # noqa: SIM905
}

# Modules that a server or a tool supplies to the code that it runs. nifra does so to a rule pack,
# which must not declare it: that would install whoever holds the name on PyPI.
SUPPLIED = frozenset({"uwsgi", "uwsgidecorators", "mod_wsgi", "pip", "js", "pyodide", "nifra"})

# Packages that several distributions share: the next part of the name decides.
NAMESPACES = frozenset({
    "azure", "azure.ai", "azure.mgmt", "azure.storage", "azure.keyvault", "azure.monitor",
    "azure.search", "azure.data", "azure.communication", "backports", "google", "google.cloud",
    "jaraco", "opentelemetry.instrumentation", "opentelemetry.exporter", "ruamel", "snowflake",
    "sphinxcontrib", "zope",
})  # fmt: skip

# A module, and the distributions that install it, the usual one first.
PROVIDERS = _table("""
    _pytest: pytest; allauth: django-allauth; anymail: django-anymail; argon2: argon2-cffi
    attr: attrs; axes: django-axes; barcode: python-barcode; Bio: biopython; bs4: beautifulsoup4
    bson: pymongo bson; cairo: pycairo; captcha: django-simple-captcha django-recaptcha captcha
    ckeditor: django-ckeditor; compressor: django-compressor; constance: django-constance
    corsheaders: django-cors-headers; crispy_forms: django-crispy-forms; cassandra: cassandra-driver
    Crypto: pycryptodome pycrypto; Cryptodome: pycryptodomex; dateutil: python-dateutil
    cv2: opencv-python opencv-python-headless opencv-contrib-python opencv-contrib-python-headless
    debug_toolbar: django-debug-toolbar; decouple: python-decouple; discord: discord-py py-cord
    django_filters: django-filter; dns: dnspython; docx: python-docx; dotenv: python-dotenv
    engineio: python-engineio; environ: django-environ; factory: factory-boy
    faiss: faiss-cpu faiss-gpu; ffmpeg: ffmpeg-python python-ffmpeg; fitz: pymupdf
    fpdf: fpdf2 fpdf; frontmatter: python-frontmatter; gi: pygobject; git: gitpython
    github: pygithub; gitlab: python-gitlab; googleapiclient: google-api-python-client
    graphql: graphql-core; gridfs: pymongo; grpc: grpcio; grpc_tools: grpcio-tools
    grpc_status: grpcio-status; grpc_health: grpcio-health-checking; guardian: django-guardian
    grpc_reflection: grpcio-reflection; haystack: django-haystack haystack-ai farm-haystack
    import_export: django-import-export; jose: python-jose; jwt: pyjwt; keycloak: python-keycloak
    kafka: kafka-python kafka-python-ng; knox: django-rest-knox; ldap: python-ldap
    magic: python-magic python-magic-bin; markdown_it: markdown-it-py; memcache: python-memcached
    model_utils: django-model-utils; mpl_toolkits: matplotlib; mptt: django-mptt
    multipart: python-multipart multipart; MySQLdb: mysqlclient; nacl: pynacl; nats: nats-py
    mysql: mysql-connector-python mysql-connector; ninja: django-ninja
    oauth2_provider: django-oauth-toolkit; odf: odfpy; onelogin: python3-saml; OpenSSL: pyopenssl
    opensearchpy: opensearch-py; osgeo: gdal; paho: paho-mqtt; pdfminer: pdfminer-six
    phonenumber_field: django-phonenumber-field; phonenumbers: phonenumbers phonenumberslite
    PIL: pillow; pkg_resources: setuptools; playhouse: peewee; pptx: python-pptx
    psycopg2: psycopg2-binary psycopg2; pylab: matplotlib; pythonjsonlogger: python-json-logger
    rest_framework: djangorestframework; rest_framework_simplejwt: djangorestframework-simplejwt
    rest_framework_nested: drf-nested-routers; reversion: django-reversion; saml2: pysaml2
    serial: pyserial; simple_history: django-simple-history; skimage: scikit-image
    sklearn: scikit-learn; slack: slack-sdk slackclient; slugify: python-slugify awesome-slugify
    snappy: python-snappy; social_core: social-auth-core; social_django: social-auth-app-django
    socketio: python-socketio; socks: pysocks; speech_recognition: speechrecognition
    storages: django-storages; strawberry: strawberry-graphql; taggit: django-taggit
    telebot: pytelegrambotapi; telegram: python-telegram-bot; tortoise: tortoise-orm
    two_factor: django-two-factor-auth; ulid: python-ulid ulid-py; usb: pyusb; vcr: vcrpy
    weaviate: weaviate-client; websocket: websocket-client; whisper: openai-whisper
    win32api: pywin32; win32com: pywin32; win32con: pywin32; pythoncom: pywin32; xdist: pytest-xdist
    yaml: pyyaml; zmq: pyzmq; tensorflow: tensorflow tensorflow-cpu tensorflow-macos
    google.api: googleapis-common-protos; google.rpc: googleapis-common-protos
    google.api_core: google-api-core; google.auth: google-auth; google.oauth2: google-auth
    google.protobuf: protobuf; google.genai: google-genai; google.generativeai: google-generativeai
    google.cloud.exceptions: google-cloud-core; google.cloud.storage: google-cloud-storage
    google.cloud.bigquery: google-cloud-bigquery; google.cloud.pubsub: google-cloud-pubsub
    google.cloud.firestore: google-cloud-firestore; google.cloud.logging: google-cloud-logging
    google.cloud.secretmanager: google-cloud-secret-manager; vertexai: google-cloud-aiplatform
    google.cloud.sql: cloud-sql-python-connector; azure.core: azure-core
    azure.identity: azure-identity; azure.storage.blob: azure-storage-blob
    snowflake.connector: snowflake-connector-python; ruamel.yaml: ruamel-yaml
    opentelemetry: opentelemetry-api; opentelemetry.sdk: opentelemetry-sdk
    opentelemetry.semconv: opentelemetry-semantic-conventions
""") | {
    module: [module.replace("_", "-").lower()]
    for module in """
    aio_pika aioboto3 aiofiles aiohttp aiokafka aiomysql aiosmtplib aiosqlite alembic anthropic
    anyio apscheduler arq arrow asgiref asyncpg attrs authlib babel bcrypt beanie bleach blinker
    boto3 botocore cachetools celery certifi channels click confluent_kafka coverage cryptography
    dj_database_url django django_extensions django_redis docker dramatiq drf_spectacular drf_yasg
    duckdb elasticsearch email_validator emails faker fastapi fastapi_users firebase_admin flask
    flask_caching flask_cors flask_jwt_extended flask_limiter flask_login flask_mail flask_migrate
    flask_restful flask_restx flask_sqlalchemy flask_wtf freezegun gevent graphene gunicorn httpx
    humanize hypercorn hypothesis idna itsdangerous jinja2 jsonschema kombu kubernetes litestar
    loguru lxml markdown markupsafe marshmallow matplotlib minio moto motor msgpack msgspec
    networkx numpy openai openpyxl orjson packaging pandas paramiko passlib peewee pendulum pika
    platformdirs playwright polars prometheus_client psutil psycopg pwdlib pyarrow pydantic
    pydantic_core pydantic_settings pygments pymongo pymysql pyotp pypdf pytest pytest_asyncio
    pytest_django pytest_mock pytz qrcode quart redis reportlab requests responses respx rich rq
    scipy selenium sendgrid sentry_sdk setuptools shapely simplejson six slack_sdk slowapi
    sqlalchemy sqlmodel sse_starlette starlette stripe structlog tabulate tenacity tiktoken toml
    tomli tomlkit torch tornado tqdm transformers twilio typer typing_extensions ujson urllib3
    uvicorn uvloop waitress weasyprint websockets werkzeug whitenoise wtforms xmltodict
    """.split()  # noqa: SIM905
}

# What a framework, or one of its extras, brings along for its users to import. `x-*` is a family.
BRINGS = _table("""
    fastapi: starlette pydantic typing-extensions annotated-doc typing-inspection
    fastapi-slim: fastapi; starlette: anyio; anyio: sniffio idna; django: asgiref sqlparse
    fastapi[standard]: httpx jinja2 uvicorn python-multipart email-validator fastapi-cli
    fastapi[standard-no-fastapi-cloud-cli]: fastapi[standard]
    fastapi-cli: typer uvicorn[standard] pydantic-settings pydantic-extra-types
    fastapi[all]: fastapi[standard] itsdangerous pyyaml ujson orjson
    starlette[full]: httpx itsdangerous jinja2 python-multipart pyyaml
    uvicorn[standard]: httptools python-dotenv pyyaml uvloop watchfiles websockets
    pydantic: pydantic-core annotated-types typing-extensions; pydantic[email]: email-validator
    pydantic-settings: pydantic python-dotenv; sqlmodel: sqlalchemy pydantic; alembic: sqlalchemy
    flask: werkzeug jinja2 itsdangerous click blinker markupsafe; jinja2: markupsafe
    flask[async]: asgiref; flask[dotenv]: python-dotenv; quart: flask hypercorn aiofiles
    flask-*: flask; quart-*: quart; fastapi-*: fastapi; django-*: django; drf-*: djangorestframework
    apiflask: flask marshmallow; flask-smorest: marshmallow; flask-marshmallow: marshmallow
    flask-sqlalchemy: sqlalchemy; flask-migrate: alembic flask-sqlalchemy; flask-wtf: wtforms
    flask-socketio: python-socketio; flask-babel: babel; flask-jwt-extended: pyjwt
    connexion: starlette; connexion[flask]: flask; python-socketio: python-engineio
    djangorestframework: django; djangorestframework-*: djangorestframework; channels: django
    django-ninja: pydantic; django-ninja-*: django-ninja; django[argon2]: argon2-cffi
    wagtail: djangorestframework django-taggit django-modelcluster django-filter pillow
    litestar: anyio click httpx msgspec multidict polyfactory pyyaml rich typing-extensions
    litestar[standard]: jinja2 uvicorn[standard]; litestar[jinja]: jinja2; litestar[jwt]: pyjwt
    litestar[sqlalchemy]: advanced-alchemy; advanced-alchemy: alembic; typer: click rich
    litestar[full]: litestar[standard] advanced-alchemy attrs pydantic pyjwt redis structlog
    celery: kombu billiard; celery[sqs]: boto3; boto3: botocore; aioboto3: aiobotocore boto3
    aiobotocore: botocore; motor: pymongo; beanie: motor pydantic; mongoengine: pymongo
    psycopg[pool]: psycopg-pool; psycopg[binary]: psycopg-binary; pyjwt[crypto]: cryptography
    pytest-*: pytest; pytest-cov: coverage; factory-boy: faker; grpcio-tools: grpcio protobuf
    google-cloud-*: google-api-core google-cloud-core; google-api-python-client: google-api-core
    google-api-core: google-auth protobuf googleapis-common-protos; google-auth-*: google-auth
    firebase-admin: google-cloud-firestore google-cloud-storage; azure-*: azure-core
    opentelemetry-*: opentelemetry-api opentelemetry-semantic-conventions
    opentelemetry-exporter-*: opentelemetry-sdk; opentelemetry-distro: opentelemetry-sdk
    langchain: langchain-core langchain-text-splitters; langchain-*: langchain-core
    langgraph: langchain-core; graphene: graphql-core; graphene-django: graphene django
    strawberry-graphql: graphql-core; ariadne: graphql-core starlette; sphinx: docutils
""")

# Servers, drivers, tools, and what other libraries load when they find it.
USED_WITHOUT_IMPORT = """
    uvicorn* gunicorn hypercorn daphne granian waitress uwsgi mod-wsgi gevent eventlet greenlet
    uvloop httptools websockets wsproto h2 watchfiles watchdog supervisor flower mangum whitenoise
    psycopg* asyncpg pg8000 aiosqlite aiomysql asyncmy pymysql mysql* oracledb cx-oracle pyodbc
    redis hiredis pymemcache pylibmc python-memcached python-multipart email-validator jinja2
    itsdangerous python-dotenv bcrypt argon2-cffi cryptography pillow tzdata pytz lxml html5lib
    openpyxl xlrd xlsxwriter pyarrow orjson ujson brotli certifi httpx pyyaml markdown pygments
    boto3 alembic setuptools wheel pip uv poetry* hatch* build twine tox* nox pytest* coverage ruff
    black isort flake8* pylint* mypy* pyright ty bandit pre-commit prek ipython ipdb debugpy
    sphinx* mkdocs* types-* *-stubs nifra-toolkit opentelemetry-* newrelic ddtrace
""".split()  # noqa: SIM905
