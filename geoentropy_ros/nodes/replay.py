"""The node that publishes stored episodes as a robot would, and marks their boundaries."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.profile import Source
from geoentropy_ros.episodes.standard_types import COMPRESSED_IMAGE
from geoentropy_ros.errors import UserError
from geoentropy_ros.motion.pick_place import demo_episodes
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.spin import Done, declare, run_node
from geoentropy_ros.nodes.subscriptions import load_message_type
from geoentropy_ros.nodes.transport import make_room_for_images
from geoentropy_ros.sensing.health import DISCOVERY_S
from geoentropy_ros.srv import MarkEpisode

_TICK_S = 0.005
_PAUSE_S = 1.0  # between episodes, in the data's time
_MATCH_S = 10.0  # how long a collector may take to subscribe
_BURST = 500  # messages per tick at most, so that no speed overruns a subscriber
_ANSWER_S = 120.0
_Steps = Iterator[None]  # work that yields whenever it has to wait


class Replay(Node):
    def __init__(self) -> None:
        super().__init__("replay")
        source = declare(self, "dataset", "", "What to play. Empty: generated demonstrations.")
        count = declare(self, "episodes", 0, "How many to play. 0: all, or 40 generated ones.")
        seed = declare(self, "seed", 0, "Seed of the generated demonstrations.")
        self._speed = declare(self, "speed", 1.0, "Seconds of data per second.")
        self._wait_s = declare(self, "wait", 5.0, "Seconds to wait for a collector.")
        listen_s = declare(self, "listen", DISCOVERY_S, "Seconds to listen for a robot first.")
        if not self._speed > 0 or count < 0 or seed < 0:
            raise UserError("'speed' must be above 0, and 'episodes' and 'seed' not below it.")
        self._mark = self.create_client(MarkEpisode, topics.MARK_SERVICE)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 10)
        self._robot: dict[str, Publisher] = {}
        self._has_collector = False
        self._heard_all_at = time.monotonic() + listen_s
        self._now_ns = time.time_ns()
        if source:
            episodes = self._readable(open_dataset(Path(source).expanduser()), count)
        else:
            episodes = demo_episodes(count or 40, seed)
        self._steps = self._play_all(episodes)
        self.create_timer(_TICK_S, self._tick)

    def _tick(self) -> None:
        try:
            next(self._steps)
        except StopIteration:
            raise Done from None

    def _readable(self, dataset: Dataset, count: int) -> Iterator[Episode]:
        for number, episode in enumerate(dataset, 1):
            if isinstance(episode, UnreadableEpisode):
                self.get_logger().warning(f"Skipped episode {episode.id}: {episode.reason}")
            else:
                yield clean_episode(episode)
            if number == count:
                return

    def _play_all(self, episodes: Iterator[Episode]) -> _Steps:
        yield from _until(self._mark.service_is_ready, self._wait_s)
        self._has_collector = self._mark.service_is_ready()
        if not self._has_collector:
            self.get_logger().warning("No collector answers, so nothing will be recorded.")
        for episode in episodes:
            yield from self._play(episode)

    def _play(self, episode: Episode) -> _Steps:
        profile = standard_profile(episode.cameras)
        used = {name: s for name, s in profile.motion_sources().items() if getattr(episode, name)}
        yield from self._advertise([profile.pose, *used.values(), *profile.cameras.values()])
        yield from self._send_mark(action="start", operator_name=episode.operator)

        counts: Counter[str] = Counter()
        started_at, origin_ns = time.monotonic(), self._now_ns + round(_PAUSE_S * 1e9)
        for number, message in enumerate(encode_episode(episode, profile, origin_ns), 1):
            due = started_at + (message.time_ns - origin_ns) / 1e9 / self._speed
            if time.monotonic() < due or number % _BURST == 0:
                self._clock_publisher.publish(Clock(clock=Time(nanoseconds=self._now_ns).to_msg()))
                yield
                yield from _until(lambda due=due: time.monotonic() >= due, float("inf"))
            self._robot[message.topic].publish(message.data)
            self._now_ns = max(self._now_ns, message.time_ns)
            counts[message.topic] += 1

        counts = Counter({t: n for t, n in counts.items() if self._is_collected(t)})
        action = "save" if episode.success else "fail"
        yield from self._send_mark(action=action, topics=list(counts), counts=list(counts.values()))
        yield from _until(lambda: False, _PAUSE_S / self._speed)

    def _advertise(self, sources: list[Source]) -> _Steps:
        """Create the publishers that are new, the pose's first, and let a collector find them."""
        new = {source.topic: source.type for source in sources if source.topic not in self._robot}
        for topic, type_name in new.items():
            message_class, _ = load_message_type(type_name)
            depth = 300 if type_name == COMPRESSED_IMAGE else 20_000
            self._robot[topic] = self.create_publisher(message_class, topic, depth)
        yield from _until(lambda: False, self._heard_all_at - time.monotonic())
        if taken := [topic for topic in self._robot if self.count_publishers(topic) > 1]:
            raise UserError(
                f"Another node publishes {taken[0]}, so a robot may be running here. "
                "Replay on a ROS_DOMAIN_ID of its own."
            )
        if self._has_collector:
            yield from _until(lambda: all(map(self._is_collected, new)), _MATCH_S)
            if not self._is_collected(sources[0].topic):
                raise UserError(
                    f"The collector does not listen to {sources[0].topic}. "
                    "Start it with the generic robot profile."
                )

    def _is_collected(self, topic: str) -> bool:
        readers = self.get_subscriptions_info_by_topic(topic)
        is_known = any(reader.node_name == "collector" for reader in readers)
        return is_known and self._robot[topic].get_subscription_count() > 0

    def _send_mark(self, **fields: Any) -> _Steps:
        if not self._has_collector:
            return
        answer = self._mark.call_async(MarkEpisode.Request(**fields))
        yield from _until(lambda: answer.done() or not self._mark.service_is_ready(), _ANSWER_S)
        if not answer.done():
            raise UserError("The collector does not answer any more.")
        if not answer.result().success:
            raise UserError(f"The collector refused: {answer.result().message}")


def _until(condition: Any, timeout_s: float) -> _Steps:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        yield


def main() -> None:
    make_room_for_images()
    run_node(Replay)
