"""A simulated visitor that speaks Streamlit's protocol, so that a hundred need no browsers."""

import asyncio
import time
import urllib.request
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.Selectbox_pb2 import Selectbox
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect

PATIENCE_SECONDS = 300


class Visitor:
    """One session of the app, which reruns its page and changes widgets as a browser would."""

    def __init__(self, address: str, socket: ClientConnection, page: str, query: str) -> None:
        self._address = address
        self._socket = socket
        self._page = page
        self._query = query
        self._session = ""
        self.widgets: dict[str, Any] = {}  # by key; a button's is its label
        self.tabs: dict[str, list[str]] = {}  # their labels, by the id of each set
        self.downloads: dict[str, str] = {}  # the id of each button's file, by its label
        self.errors: list[str] = []
        self.pictures = 0  # in the last run

    async def run(self, *changes: WidgetState, is_link: bool = False) -> float:
        """Rerun the page with these changes, and return the seconds until all of it has arrived."""
        message = BackMsg()
        began = time.perf_counter()
        message.rerun_script.page_name = self._page
        message.rerun_script.query_string = self._query
        message.rerun_script.widget_states.widgets.extend(changes)
        message.rerun_script.is_history_navigation = is_link
        self.widgets = {}
        self.tabs = {}
        self.downloads = {}
        self.pictures = 0
        await self._socket.send(message.SerializeToString())
        while (
            await self._next("script_finished")
        ).script_finished != ForwardMsg.FINISHED_SUCCESSFULLY:
            pass
        return time.perf_counter() - began

    async def follow(self, page: str, query: str) -> float:
        """Open another address in the same session."""
        self._page = page
        self._query = query
        return await self.run(is_link=True)

    async def open_tab(self, tabs_id: str, label: str) -> float:
        return await self.run(WidgetState(id=tabs_id, string_value=label))

    async def download(self, label: str) -> None:
        """Have the server make the file, without fetching it."""
        message = BackMsg()
        request = message.backend_operation_request
        request.request_id = "1"
        request.session_id = self._session
        request.deferred_file.file_id = self.downloads[label]
        await self._socket.send(message.SerializeToString())
        response = (await self._next("backend_operation_response")).backend_operation_response
        if response.error_msg:
            self.errors.append(response.error_msg)

    def options(self, key: str) -> list[str]:
        """Return the labels of a slider's, a menu's or a row of buttons' options."""
        return [getattr(option, "content", option) for option in self.widgets[key].options]

    async def slide(self, key: str, *labels: str) -> float:
        """Choose options by their labels, in a slider, a menu or a row of buttons."""
        change = WidgetState(id=self.widgets[key].id)
        if isinstance(self.widgets[key], Selectbox):
            (change.string_value,) = labels
        else:
            change.string_array_value.data.extend(labels)
        return await self.run(change)

    async def press(self, label: str) -> float:
        return await self.run(WidgetState(id=self.widgets[label].id, trigger_value=True))

    async def upload(self, name: str, content: bytes, uploader: str = "upload:") -> float:
        """Upload a file and rerun the page. The server must not ask for an XSRF token."""
        widget = next(w for key, w in self.widgets.items() if key.startswith(uploader))
        message = BackMsg()
        message.file_urls_request.request_id = "1"
        message.file_urls_request.session_id = self._session
        message.file_urls_request.file_names.append(name)
        await self._socket.send(message.SerializeToString())
        (urls,) = (await self._next("file_urls_response")).file_urls_response.file_urls
        boundary = uuid.uuid4().hex
        disposition = f'Content-Disposition: form-data; name="file"; filename="{name}"'
        head = f"--{boundary}\r\n{disposition}\r\n\r\n"
        request = urllib.request.Request(
            self._address + urls.upload_url,
            head.encode() + content + f"\r\n--{boundary}--\r\n".encode(),
            {"Content-Type": f"multipart/form-data; boundary={boundary}"},
            method="PUT",
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        (await asyncio.to_thread(direct.open, request)).close()
        change = WidgetState(id=widget.id)
        change.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=urls.file_id, file_urls=urls
        )
        return await self.run(change)

    async def _next(self, kind: str) -> ForwardMsg:
        """Read messages until one of this kind arrives, and return it."""
        while True:
            data: Any = await asyncio.wait_for(self._socket.recv(), PATIENCE_SECONDS)
            message = ForwardMsg.FromString(data)
            self._record(message)
            if message.WhichOneof("type") == kind:
                return message

    def _record(self, message: ForwardMsg) -> None:
        """Note the session, the address, and any error, picture or widget in a message."""
        self._session = message.new_session.initialize.session_id or self._session
        if message.HasField("page_info_changed"):
            self._query = message.page_info_changed.query_string
        block = message.delta.add_block
        if block.tab_container.id:
            self.tabs[block.tab_container.id] = []
        elif block.HasField("tab") and self.tabs:
            next(reversed(self.tabs.values())).append(block.tab.label)
        if not (kind := message.delta.new_element.WhichOneof("type")):
            return
        element = getattr(message.delta.new_element, kind)
        if kind == "exception" or (kind == "html" and 'role="alert"' in element.body):
            self.errors.append(element.body if kind == "html" else str(element)[:200])
        if kind == "download_button":
            self.downloads[element.label] = element.deferred_file_id
        self.pictures += kind == "bidi_component" and element.component_name == "tree_explorer"
        if getattr(element, "id", ""):
            self.widgets[element.label if kind == "button" else element.id.split("-", 2)[-1]] = (
                element
            )


@asynccontextmanager
async def visiting(address: str, page: str, query: str) -> AsyncIterator[Visitor]:
    """Connect a new visitor to a page."""
    stream = f"{address.replace('http', 'ws')}/_stcore/stream"
    async with connect(
        stream, max_size=None, proxy=None, ping_interval=None, open_timeout=60
    ) as socket:
        yield Visitor(address, socket, page, query)
