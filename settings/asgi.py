import os
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings.base")
http = get_asgi_application()  # Loads the apps, which the imports below need.

from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import path

from commcoach.listening.consumer import SpeechConsumer
from commcoach.ops import protocols
from commcoach.ops.runtime import Runtime
from commcoach.voiceover.message_socket import MessageSocket
from commcoach.voiceover.relay import Relay
from voice.sockets import UnknownRoute

protocols.install()

consumers: dict[str, Any] = {
    "api/commcoach/<instance_id>/sessions/<session_id>/stt/stream": SpeechConsumer.as_asgi(),
    "api_lis/voiceover": Relay.as_asgi(),
    "api_lis/sessions/<session_id>/message": MessageSocket.as_asgi(),
    "<path:anything>": UnknownRoute.as_asgi(),
    "": UnknownRoute.as_asgi(),
}
sockets: list[Any] = [path(route, consumer) for route, consumer in consumers.items()]
routes = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets)})
application = Runtime(routes)
