"""Driving a collection `Session` with serialised messages, as the collector node does."""

import time
from collections import defaultdict

from geoentropy_ros.audit.scoreboard import Scoreboard, score_dataset
from geoentropy_ros.collection.session import Session
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.episodes.standard_types import standard_type
from geoentropy_ros.sensing.streams import Arrival


class Rig:
    """A session, and what it told its listener."""

    def __init__(self, root, profile=None, **store):
        self.profile = profile or standard_profile()
        store = Store(root, self.profile, **store)
        self.session = Session(store, Scoreboard(store.manifest.settings), self, "operator a")
        self.deliver = self.session.receive
        self.transits, self.verdicts, self.now_ns = [], [], time.time_ns()

    def on_transit(self, episode_id, transit, preview):
        self.transits.append((episode_id, preview))

    def on_verdict(self, verdict, report):
        self.verdicts.append(verdict)
        self.report = report

    def send(self, messages, types=None):
        """Deliver (time of receipt, topic, data) in lots of 20 ms."""
        lots = defaultdict(lambda: defaultdict(list))
        for received_ns, topic, data in messages:
            stream = self.session.inputs.streams[topic]
            stream.message_type = (types or {}).get(topic) or standard_type(stream.expected_type)
            stream.has_publisher, stream.link_problem = True, ""
            lots[received_ns // 20_000_000][topic].append(Arrival(data, received_ns))
            self.now_ns = max(self.now_ns, received_ns)
        for _, lot in sorted(lots.items()):
            self.deliver(lot)

    def play(self, episode):
        self.send(encode_episode(episode, self.profile, self.now_ns + 10_000_000))

    def record(self, episode, **save):
        self.session.start(played=True)
        self.play(episode)
        return self.session.save(**save)


def audit(root):
    return score_dataset(open_dataset(root)).report()
