// Trains ConvNetJS as configured by the JSON in argv[2], once for each line of standard input.
const { createInterface } = require("node:readline");
const { Net, SGDTrainer, Vol } = require("convnetjs");

const { hidden, trainingPairs, evaluationPairs, epochs } = JSON.parse(process.argv[2]);
const net = new Net();
net.makeLayers([
  { type: "input", out_sx: 1, out_sy: 1, out_depth: trainingPairs[0][0].length },
  ...hidden.map((units) => ({ type: "fc", num_neurons: units, activation: "tanh" })),
  // ConvNetJS has no single sigmoid output, so binary cross-entropy uses a two-class softmax.
  { type: "softmax", num_classes: 2 },
]);
const trainer = new SGDTrainer(net, { learning_rate: 0.03, momentum: 0, batch_size: 10 });
const [trainingSamples, evaluationSamples] = [trainingPairs, evaluationPairs].map((pairs) =>
  pairs.map(([row, target]) => [new Vol(row), target]),
);
const history = [];

createInterface({ input: process.stdin }).on("line", () => {
  for (let epoch = 0; epoch < epochs; epoch++) {
    for (const [input, target] of trainingSamples) trainer.train(input, target);
    let [loss, correctCount] = [0, 0];
    for (const [input, target] of evaluationSamples) {
      const probability = net.forward(input).w[target];
      loss -= Math.log(probability);
      correctCount += probability > 0.5;
    }
    history.push([loss, correctCount]);
  }
  console.log("done");
});
