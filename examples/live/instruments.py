"""Simulated instruments on loopback and pseudo-terminals. The Modbus side is pymodbus 3.0."""

import asyncio
import logging
import os
import select
import struct
import threading
import tty

from pymodbus.datastore import ModbusSequentialDataBlock, ModbusServerContext, ModbusSlaveContext
from pymodbus.framer.rtu_framer import ModbusRtuFramer
from pymodbus.framer.socket_framer import ModbusSocketFramer
from pymodbus.server.async_io import ModbusTcpServer

LOOPBACK = "127.0.0.1"
logging.disable(logging.ERROR)  # pymodbus reports each closed connection as one


def words(layout, value):
    """A value packed by struct, as 16-bit registers with the high word first."""
    packed = struct.pack(">" + layout, value)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


class Registers(ModbusSequentialDataBlock):
    """100 registers. Before each request, `source()` gives {address: words} to store."""

    def __init__(self, source):
        super().__init__(0, [0] * 100)
        self.source = source

    def getValues(self, address, count=1):
        for first, values in self.source().items():
            self.setValues(first, values)
        return super().getValues(address, count)


class Plc:
    """A Modbus server on a free port, with TCP or RTU framing."""

    def __init__(self, holding=dict, inputs=dict, rtu=False):
        store = ModbusSlaveContext(hr=Registers(holding), ir=Registers(inputs), zero_mode=True)
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self.port = self.call(self.start(store, ModbusRtuFramer if rtu else ModbusSocketFramer))

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def start(self, store, framer):
        self.server = ModbusTcpServer(ModbusServerContext(store, single=True), framer, address=(LOOPBACK, 0))
        self.task = asyncio.create_task(self.server.serve_forever())
        await self.server.serving
        return self.server.server.sockets[0].getsockname()[1]

    async def stop(self):
        await self.server.server_close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def close(self):
        self.call(self.stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()


class SerialDevice:
    """The far end of a pseudo-terminal that `path` links to. It sends `answer(request)`, and `burst()` when idle."""

    def __init__(self, path, answer, burst=bytes):
        self.path, self.answer, self.burst = path, answer, burst
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        os.symlink(os.ttyname(self.slave), path)
        self.running = True
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self):
        while self.running:
            asked = select.select([self.master], [], [], 0.02)[0]
            reply = self.answer(os.read(self.master, 256)) if asked else self.burst()
            try:
                os.write(self.master, reply)
            except BlockingIOError:  # nobody listens, and the bytes are lost as on a wire
                pass

    def close(self):
        if self.running:
            self.running = False
            self.thread.join()
            os.unlink(self.path)
            os.close(self.master)
            os.close(self.slave)


def marathon(celsius):
    """The answers of a Raytek Marathon that is set to Fahrenheit."""

    def answer(query):
        reply = {b"?U\r": "!UF", b"?T\r": f"!T{celsius() * 1.8 + 32:06.1f}"}.get(query, "*")
        return reply.encode() + b"\r\n"

    return answer
